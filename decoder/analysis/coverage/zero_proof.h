/* Whether a 0 stands, once all units are counted.
 *
 * The optimiser can leave a line out of one copy of a function and keep it in another. So a copy that never
 * ran, such as one that another unit built at -O0, says nothing about the copies that did. */
#ifndef DECODER_ANALYSIS_COVERAGE_ZERO_PROOF_H
#define DECODER_ANALYSIS_COVERAGE_ZERO_PROOF_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* What the optimised code of one unit shows of a line. */
struct optimised_line {
    uint32_t running_copies; /* of its function that ran, and have the line */
    bool has_run;            /* some of its code */
    bool has_call;
    bool may_be_folded; /* its function, into a caller, where only its calls would show */
};

/* One source file's. Adding is safe from any thread. */
struct zero_proof *zero_proof_new(void);
void zero_proof_free(struct zero_proof *proof);

/* Some of the file is in an optimised unit. */
void zero_proof_mark_optimised(struct zero_proof *proof);

void zero_proof_add_line(struct zero_proof *proof, uint32_t line, struct optimised_line facts);

/* An optimised copy of the function that starts on this line ran. */
void zero_proof_add_running_copy(struct zero_proof *proof, uint32_t heading);

/* Removes the lines whose 0 is not proved, and sets `is_optimised`. */
void zero_proof_apply(const struct zero_proof *proof, struct coverage_file *file);

#endif
