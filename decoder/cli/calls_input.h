/* What --from, --to and --thread mean for calls. */
#ifndef DECODER_CLI_CALLS_INPUT_H
#define DECODER_CLI_CALLS_INPUT_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/call_walk.h"
#include "decoder/cli/input.h"

/* Fails when no thread matches. After success, call input_call_window_deinit. */
bool input_call_window(const struct input *input, const struct arguments *arguments,
                       struct call_window *window, struct error *error);
void input_call_window_deinit(struct call_window *window);

/* `wanted` holds what no flag says, and may be NULL. Fails when the recording has no calls. */
struct call_profile *input_call_profile(const struct input *input, const struct arguments *arguments,
                                        const struct call_options *wanted, struct error *error);

/* As call_profile_find, but NULL if there is none. */
GArray *input_find_functions(const struct call_profile *profile, const char *wanted, struct error *error);

/* For a view that shows the program's own events and marks, and so is of use without any call. */
void input_allow_events_alone(struct input *input);

#endif
