/* The flags of every command that shows coverage. */
#ifndef DECODER_CLI_COVERAGE_FLAGS_H
#define DECODER_CLI_COVERAGE_FLAGS_H

#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/cli/command.h"

/* --tag, --line-rule, --include, --exclude, --system-headers, --ignore-markers, --source-map */
extern const struct flag coverage_flags[];

bool coverage_flags_read(const struct arguments *arguments, struct coverage_options *options,
                         struct error *error);

#endif
