/* The rewriter finds functions by their unwind entries, so it cannot list those that have none. They are
 * found here, in the module's file. */
#ifndef DECODER_ANALYSIS_UNMEASURED_UNWIND_GAPS_H
#define DECODER_ANALYSIS_UNMEASURED_UNWIND_GAPS_H

#include "decoder/read/coverage/counts.h"
#include "decoder/symbols/module_symbols.h"

bool module_is_go(const struct module_symbols *module);

/* Adds each symbol with no unwind entry to the functions, as not measured. */
void unwind_gaps_add_functions(struct module_counts *counts, struct module_symbols *module);

/* For a stripped module: an estimate of the share of its code with no unwind entry, or 0 if that is no more
 * than any module has. */
double unwind_gaps_share(struct module_symbols *module);

#endif
