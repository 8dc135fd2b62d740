/* Narrows a profile to what has changed since a git revision. */
#ifndef DECODER_ANALYSIS_COVERAGE_CHANGED_LINES_H
#define DECODER_ANALYSIS_COVERAGE_CHANGED_LINES_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* The repository is the project's, or else the current directory's. Fails if git does, or if no source of the
 * profile is in the repository: a gate would pass on nothing. `revision` must outlast the profile. */
bool changed_lines_keep(struct coverage_profile *profile, const struct coverage_options *options,
                        const char *revision, struct problems *problems, struct error *error);

#endif
