#include "decoder/cli/profiles_input.h"
#include "decoder/report/combined/overview_report.h"

static const struct flag report_flags[] = {
    {SUPPRESS_FLAG},
    {0},
};

static bool add_heap(struct heap_results *heap, enum recording_content content, const struct input *input,
                     const struct arguments *arguments, struct error *error)
{
    if (!(input->recording->contents & content))
        return true;
    struct heap_options options = {
        .mappings = content == CONTENT_MAPPINGS, .survey = HEAP_SURVEY_PAGES, .scans = SCANS_WANTED};
    if (!(heap->profile = input_heap_profile(input, arguments, &options, error)))
        return false;
    heap->folding = input_heap_folding(heap->profile, arguments);
    heap_results_group(heap, HEAP_BY_LINE);
    heap->findings = heap_findings(heap->rows);
    return true;
}

static int report_on(const struct input *input, const struct arguments *arguments, struct error *error)
{
    struct profiles profiles;
    const struct profile_options options = {.wanted = CONTENT_ALL & ~(CONTENT_HEAP | CONTENT_MAPPINGS),
                                            .heap.survey = HEAP_SURVEY_PROCESSES};
    bool is_ready = profiles_init(&profiles, input, arguments, &options, error) &&
                    add_heap(&profiles.heap, CONTENT_HEAP, input, arguments, error) &&
                    add_heap(&profiles.mappings, CONTENT_MAPPINGS, input, arguments, error);
    if (is_ready) {
        if (profiles.jit && profiles.jit->events->len == 0)
            g_clear_pointer(&profiles.jit, jit_profile_free);
        if (profiles.calls)
            profiles.outlier = call_outlier_find(profiles.calls);
        const char *const newest[] = {input->recording->name, NULL};
        const char *const *operands = arguments->operand_count ? arguments->operands : newest;
        (arguments_has(arguments, "json") ? overview_print_json : overview_print)(&profiles, operands);
    }
    profiles_deinit(&profiles);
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
        "memory that is lost or keeps growing, and with a function whose worst calls are far above its "
        "median.",
    .flags = {json_flags, scan_flags, report_flags, heap_fold_flags, input_flags},
    .run = run,
};
