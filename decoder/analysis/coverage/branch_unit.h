/* Finds the decisions of one compile unit. An optimiser copies, merges and removes conditions, so no jump of
 * its code can be proven to have the counts of one that was written, and such a unit has none. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCH_UNIT_H
#define DECODER_ANALYSIS_COVERAGE_BRANCH_UNIT_H

#include "decoder/analysis/coverage/coverage_tally.h"
#include "decoder/read/coverage/module_counts.h"

/* Different units may be counted at once. */
void branch_count_unit(struct coverage_tally *tally, const struct module_counts *counts,
                       const struct module_symbols *module, const struct unit *unit, uint32_t unit_index);

#endif
