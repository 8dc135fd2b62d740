/* Gathers the author's decisions from every unit, adds up those that are copies of one, as in a template's
 * instances, and gives them to the lines of a profile. Safe from any thread until it is finished. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCHES_BRANCH_TALLY_H
#define DECODER_ANALYSIS_COVERAGE_BRANCHES_BRANCH_TALLY_H

#include "decoder/analysis/coverage/coverage_tally.h"
#include "decoder/read/coverage/module_counts.h"

struct branch_tally *branch_tally_new(struct coverage_tally *tally);

void branch_tally_add_unit(struct branch_tally *branches, const struct module_counts *counts,
                           const struct module_symbols *module, const struct unit *unit, uint32_t unit_index);

/* Frees the tally. The profile has its files and lines by then. */
void branch_tally_finish(struct branch_tally *branches, struct coverage_profile *profile);

#endif
