/* Gathers decisions from every unit, adds up those that are copies of one, as in a template's instances, and
 * gives the author's to the lines of a profile. Safe from any thread until it is finished. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCH_TALLY_H
#define DECODER_ANALYSIS_COVERAGE_BRANCH_TALLY_H

#include "decoder/analysis/coverage/coverage_profile.h"

struct file_tally;

/* One copy of a decision. Copies agree in all that comes before `function`. */
struct tallied_decision {
    const struct file_tally *file;
    uint32_t line, column;
    uint32_t name;    /* a hash of its function's, as a macro may define several at one position */
    uint32_t ordinal; /* among those of that function at that position, as in a macro */
    uint32_t outcome_count;
    uint64_t function;
    uint32_t first_count;
    uint32_t operand_line;
    uint32_t shown_line; /* once the source has been read; 0 if it is not the author's */
    bool tests_kept_flag;
};

enum branch_code { CODE_PLAIN, CODE_OPTIMISED, CODE_NOT_MEASURED, CODE_WITHOUT_FLOW };

/* `path_of` gives a file's path in the profile, which is known only at the end. */
struct branch_tally *branch_tally_new(const char *(*path_of)(const struct file_tally *file));

/* Sets `first_count` and `shown_line` itself. */
void branch_tally_add(struct branch_tally *branches, struct tallied_decision decision,
                      const uint64_t *counts);

/* Tells of one copy of a function. If one that is not plain may have run, no copy's branches are reported. */
void branch_tally_add_code(struct branch_tally *branches, uint64_t function, enum branch_code code,
                           bool may_have_run);

/* Frees the tally. The profile has its files and lines by then. */
void branch_tally_finish(struct branch_tally *branches, struct coverage_profile *profile);

#endif
