/* From the jumps of an unoptimised function to its decisions. A decision is one condition or switch, however
 * many jumps it took, with one outcome for each place that it leads to. Those that the machine code shows to
 * be the compiler's own are left out. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCHES_DECISIONS_H
#define DECODER_ANALYSIS_COVERAGE_BRANCHES_DECISIONS_H

#include "decoder/analysis/coverage/branches/function_flow.h"

struct decision {
    const struct line_row *row;
    /* In `a && b`, the jump on b has the position of the `&&` or the `if`. This is the row of the code before
     * the jump if that may be the operand's, else `row`. */
    const struct line_row *operand;
    uint64_t address;
    const uint64_t *counts; /* by the address that each outcome leads to */
    uint32_t outcome_count;
    bool tests_kept_flag; /* gcc's test of a result that it kept while temporaries were destroyed */
};

/* Calls `take` for each, in order of address. The decision lasts for that call. */
void decisions_find(const struct function_flow *flow,
                    void (*take)(void *context, const struct decision *decision), void *context);

#endif
