#include "decoder/cli/calls_input.h"

#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/heap/heap_selection.h"
#include "decoder/cli/heap_input.h"

bool input_call_window(const struct input *input, const struct arguments *arguments,
                       struct call_window *window, struct error *error)
{
    *window = (struct call_window){0};
    if (!input_window(input, arguments, &window->from, &window->to, error))
        return false;
    const char *wanted = arguments_text(arguments, "thread", NULL);
    if (!wanted)
        return true;
    const struct recording *recording = input->recording;
    g_autofree bool *threads = g_new(bool, recording->threads->len);
    bool any = false;
    for (uint32_t index = 0; index < recording->threads->len; index++)
        any |= threads[index] = thread_matches(recording_thread(recording, index), wanted);
    if (!any)
        return error_set(error, "no thread has the id or name '%s'; `libtrace info` lists them", wanted);
    window->threads = g_steal_pointer(&threads);
    return true;
}

void input_call_window_deinit(struct call_window *window)
{
    g_free((gpointer)window->threads);
}

void input_allow_events_alone(struct input *input)
{
    if (input->recording->has_program_events)
        input->recording->contents |= CONTENT_CALLS;
}

struct call_profile *input_call_profile(const struct input *input, const struct arguments *arguments,
                                        const struct call_options *wanted, struct error *error)
{
    struct call_window window;
    if (!recording_require(input->recording, CONTENT_CALLS, error) ||
        !input_call_window(input, arguments, &window, error))
        return NULL;
    struct call_options options = wanted ? *wanted : (struct call_options){0};
    options.from = window.from;
    options.to = window.to;
    options.threads = window.threads;
    struct call_profile *profile = call_profile_build(input->recording, input->symbols, &options);
    input_call_window_deinit(&window);
    return profile;
}
