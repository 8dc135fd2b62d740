#include "decoder/cli/profiles_input.h"

#include "decoder/analysis/coverage/coverage_profile_build.h"
#include "decoder/cli/calls_input.h"

struct request {
    const struct input *input;
    const struct arguments *arguments;
    const struct profile_options *options;
    struct error *error;
};

static struct call_profile *build_calls(const struct request *request)
{
    return input_call_profile(request->input, request->arguments, &request->options->calls, request->error);
}

static struct coverage_profile *build_coverage(const struct request *request)
{
    const struct input *input = request->input;
    return coverage_profile_build(input->recording, input->symbols, &request->options->coverage);
}

static struct jit_profile *build_jit(const struct request *request)
{
    return jit_profile_new(request->input->recording);
}

bool profiles_init(struct profiles *profiles, const struct input *input, const struct arguments *arguments,
                   const struct profile_options *options, struct error *error)
{
    *profiles = (struct profiles){.recording = input->recording, .symbols = input->symbols};
    const struct request request = {input, arguments, options, error};
    unsigned wanted = options->wanted & input->recording->contents;
    if (wanted & (arguments_has(arguments, "mappings") ? CONTENT_HEAP | CONTENT_MAPPINGS : CONTENT_HEAP)) {
        if (!(profiles->heap.profile = input_heap_profile(input, arguments, &options->heap, error)))
            return false;
        profiles->heap.folding = input_heap_folding(profiles->heap.profile, arguments);
    }
    if (options->heap.survey && !(input->recording->contents & CONTENT_HEAP))
        profiles->running = running_processes_find(input->recording, false);
#define BUILD(name, type, content)                                        \
    if (wanted & (content) && !(profiles->name = build_##name(&request))) \
        return false;
    PROFILES(BUILD)
#undef BUILD
    return true;
}
