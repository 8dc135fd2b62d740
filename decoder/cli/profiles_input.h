/* Builds the profiles that a command wants, as its flags say. */
#ifndef DECODER_CLI_PROFILES_INPUT_H
#define DECODER_CLI_PROFILES_INPUT_H

#include "decoder/analysis/combined/profiles.h"
#include "decoder/cli/heap_input.h"

struct profile_options {
    unsigned wanted; /* enum recording_content */
    struct heap_options heap;
    struct call_options calls;
    struct coverage_options coverage;
};

/* profiles_deinit is safe after a failure too. */
bool profiles_init(struct profiles *profiles, const struct input *input, const struct arguments *arguments,
                   const struct profile_options *options, struct error *error);

#endif
