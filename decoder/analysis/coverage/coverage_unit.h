/* From the counts of blocks to the counts of one compile unit's lines and functions.
 *
 * Within one copy of a function, a line's count is that of the statement on it that ran most. Copies are
 * added: a template's instances, inlined calls, and a statement that the optimiser duplicated. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_UNIT_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_UNIT_H

#include "decoder/analysis/coverage/coverage_tally.h"
#include "decoder/read/coverage/counts.h"

/* Different units may be counted at once. */
void coverage_count_unit(struct coverage_tally *tally, const struct module_counts *counts,
                         const struct module_symbols *module, uint32_t unit_index);

#endif
