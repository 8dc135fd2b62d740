/* Every kind of profile that a recording has, for the commands that show them together. */
#ifndef DECODER_CLI_PROFILES_H
#define DECODER_CLI_PROFILES_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/jit_profile.h"
#include "decoder/cli/heap_input.h"

/* Each is NULL unless its kind was wanted and recorded. */
struct profiles {
    struct heap_profile *heap;
    struct heap_folding *folding;
    struct call_profile *calls;
    struct coverage_profile *coverage;
    struct jit_profile *jit;
};

struct profile_options {
    unsigned wanted; /* enum recording_content */
    struct call_options calls;
    struct coverage_options coverage;
};

/* profiles_deinit is safe after a failure too. */
bool profiles_init(struct profiles *profiles, const struct input *input, const struct arguments *arguments,
                   const struct profile_options *options, struct error *error);
void profiles_deinit(struct profiles *profiles);

#endif
