/* Adds up the outcomes of conditions, from the lines that a profile has at that moment. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCH_TOTALS_H
#define DECODER_ANALYSIS_COVERAGE_BRANCH_TOTALS_H

#include "decoder/analysis/coverage/coverage_profile.h"

struct branch_total {
    size_t all, taken; /* outcomes, and those of them with a count above 0 */
};

static inline void branch_total_add(struct branch_total *sum, struct branch_total part)
{
    sum->all += part.all;
    sum->taken += part.taken;
}

struct branch_total branch_total_of_line(const struct coverage_line *line);
struct branch_total branch_total_of_function(const struct coverage_file *file,
                                             const struct coverage_function *function);
struct branch_total branch_total_of_file(const struct coverage_file *file);
struct branch_total branch_total_of_profile(const struct coverage_profile *profile);

/* A sentence that says why the profile has no branches, or why its figure is not the whole truth. NULL if
 * there is nothing to say, as for scripts. */
const char *branch_caveat(const struct coverage_profile *profile);

#endif
