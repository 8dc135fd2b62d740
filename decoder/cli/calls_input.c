#include "decoder/cli/calls_input.h"

#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/heap/heap_selection.h"
#include "decoder/base/text.h"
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

GArray *input_find_functions(const struct call_profile *profile, const char *wanted, struct error *error)
{
    g_autoptr(GArray) found = call_profile_find(profile, wanted);
    if (found->len > 0)
        return g_steal_pointer(&found);
    g_autoptr(GPtrArray) names = call_profile_ranked(profile, CALL_ORDER_TOTAL);
    for (size_t rank = 0; rank < names->len; rank++) {
        const struct call_function *function = names->pdata[rank];
        names->pdata[rank] = (gpointer)symbols_short_name(profile->symbols, function->definition->function);
    }
    g_ptr_array_add(names, NULL);
    const char *nearest = text_nearest(wanted, (const char *const *)names->pdata);
    if (nearest)
        error_set(error, "no call of '%s' was recorded; did you mean '%s'?", wanted, nearest);
    else
        error_set(error, "no call of '%s' was recorded; a glob such as '*%s*' finds part of a name", wanted,
                  wanted);
    return NULL;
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
    options.threads = window.threads ? window.threads : options.threads;
    struct call_profile *profile = call_profile_build(input->recording, input->symbols, &options);
    input_call_window_deinit(&window);
    return profile;
}
