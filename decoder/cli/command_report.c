#include "decoder/cli/profiles.h"
#include "decoder/report/overview_report.h"

static const struct flag report_flags[] = {
    {SUPPRESS_FLAG},
    {0},
};

static bool add_heap(struct heap_overview *heap, enum recording_content content, const struct input *input,
                     const struct arguments *arguments, struct error *error)
{
    if (!(input->recording->contents & content))
        return true;
    struct heap_options options = {.mappings = content == CONTENT_MAPPINGS};
    struct heap_profile *profile = input_heap_profile(input, arguments, &options, error);
    if (profile)
        heap_overview_init(heap, profile, input_heap_folding(profile, arguments));
    return profile != NULL;
}

static int report_on(const struct input *input, const struct arguments *arguments, struct error *error)
{
    struct profiles others;
    struct overview overview = {.recording = input->recording};
    const struct profile_options options = {.wanted = CONTENT_CALLS | CONTENT_COVERAGE | CONTENT_SCRIPTS};
    bool is_ready = profiles_init(&others, input, arguments, &options, error) &&
                    add_heap(&overview.heap, CONTENT_HEAP, input, arguments, error) &&
                    add_heap(&overview.mappings, CONTENT_MAPPINGS, input, arguments, error);
    if (is_ready) {
        overview.calls = others.calls;
        overview.coverage = others.coverage;
        overview.jit = others.jit && others.jit->events->len > 0 ? others.jit : NULL;
        const char *const newest[] = {input->recording->name, NULL};
        const char *const *operands = arguments->operand_count ? arguments->operands : newest;
        (arguments_has(arguments, "json") ? overview_print_json : overview_print)(&overview, operands);
    }
    heap_overview_deinit(&overview.heap);
    heap_overview_deinit(&overview.mappings);
    profiles_deinit(&others);
    return is_ready ? STATUS_DONE : STATUS_USAGE;
}

static int run(const struct arguments *arguments, struct error *error)
{
    return input_run(report_on, arguments, error);
}

const struct command command_report = {
    .name = "report",
    .operands = "[RECORDING...]",
    .summary = "Say on one screen what ran, how it ended and what to look at",
    .description =
        "Shows the top findings of each kind that was recorded, and the commands to try next. It leads with "
        "memory that keeps growing when there is any.",
    .flags = {json_flags, report_flags, heap_fold_flags, input_flags},
    .run = run,
};
