/* Encodes a module's functions and blocks, as recorder/format/coverage_records.h lays them out. */
#ifndef PRELOAD_REWRITE_COPY_LAYOUT_H
#define PRELOAD_REWRITE_COPY_LAYOUT_H

#include "preload/rewrite/analysis/program.h"
#include "recorder/coverage/layouts.h"

/* Sets `bytes`, not yet compressed. */
void layout_encode(struct layout *layout, struct program *program);

/* The program's layout, with its counters reserved. A plugin that is loaded again gets the one that it had.
 * NULL if there is no memory. The program's `refusal` is set if it cannot be counted. */
struct layout *layout_prepare(struct program *program, struct loaded_module *module);

#endif
