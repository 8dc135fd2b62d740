#include "decoder/cli/profiles.h"

#include "decoder/cli/calls_input.h"

bool profiles_init(struct profiles *profiles, const struct input *input, const struct arguments *arguments,
                   const struct profile_options *options, struct error *error)
{
    *profiles = (struct profiles){0};
    unsigned wanted = options->wanted & input->recording->contents;
    if (wanted & (arguments_has(arguments, "mappings") ? CONTENT_HEAP | CONTENT_MAPPINGS : CONTENT_HEAP)) {
        if (!(profiles->heap = input_heap_profile(input, arguments, NULL, error)))
            return false;
        profiles->folding = input_heap_folding(profiles->heap, arguments);
    }
    if (wanted & CONTENT_CALLS &&
        !(profiles->calls = input_call_profile(input, arguments, &options->calls, error)))
        return false;
    if (wanted & CONTENT_COVERAGE)
        profiles->coverage = coverage_profile_new(input->recording, input->symbols, &options->coverage);
    if (wanted & CONTENT_SCRIPTS)
        profiles->jit = jit_profile_new(input->recording);
    return true;
}

void profiles_deinit(struct profiles *profiles)
{
    g_clear_pointer(&profiles->jit, jit_profile_free);
    g_clear_pointer(&profiles->coverage, coverage_profile_free);
    g_clear_pointer(&profiles->calls, call_profile_free);
    g_clear_pointer(&profiles->folding, heap_folding_free);
    g_clear_pointer(&profiles->heap, heap_profile_free);
}
