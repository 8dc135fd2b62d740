/* Which processes ran one line, as a way to the tests that cover it. */
#ifndef DECODER_ANALYSIS_COVERAGE_WHO_RAN_H
#define DECODER_ANALYSIS_COVERAGE_WHO_RAN_H

#include "decoder/analysis/coverage/coverage_profile.h"

struct line_runner {
    const struct process *process;
    uint64_t count;
};

struct who_ran {
    const struct coverage_file *file;
    const struct coverage_line *line;
    GArray *runners; /* struct line_runner, the highest count first */
};

/* `position` is FILE:LINE, where FILE is a path or the end of one. Fails if that is no line with a count in
 * `profile`, which was built with these options. */
bool who_ran_init(struct who_ran *answer, const char *position, const struct coverage_profile *profile,
                  struct recording *recording, struct symbols *symbols,
                  const struct coverage_options *options, struct error *error);
void who_ran_deinit(struct who_ran *answer);

#endif
