/* --fail-if on the totals of a heap. */
#ifndef DECODER_CLI_HEAP_GATE_H
#define DECODER_CLI_HEAP_GATE_H

#include "decoder/analysis/heap/heap_rows.h"
#include "decoder/cli/command.h"

/* Whether a condition names a figure that only a scan for leaks gives. */
bool heap_gate_needs_scan(const struct arguments *arguments);

/* Returns the exit status. Without rows, it only checks how the conditions are written. */
int heap_gate_check(const struct arguments *arguments, const struct heap_rows *rows, struct error *error);

bool heap_gate_needs_temporaries(const struct heap_profile *profile, struct error *error);

#endif
