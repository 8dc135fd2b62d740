#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/profiles_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/combined/annotation_report.h"

static void show(const struct annotation *annotation, struct problems *problems,
                 const struct arguments *arguments)
{
    if (!arguments_has(arguments, "json")) {
        annotation_print(annotation, problems);
        caveats_print(problems);
        return;
    }
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    caveats_json(&json, problems);
    annotation_json(&json, annotation);
    json_end_object(&json);
}

static bool annotate(const struct input *input, const char *file, const struct arguments *arguments,
                     struct error *error)
{
    struct profile_options options = {.wanted = CONTENT_HEAP | CONTENT_CALLS | CONTENT_COVERAGE};
    if (!coverage_flags_read(arguments, &options.coverage, error))
        return false;
    options.coverage.system_headers = true;
    options.coverage.leaves_sources_unchecked = true;

    struct profiles profiles;
    struct annotation annotation;
    bool is_done = profiles_init(&profiles, input, arguments, &options, error);
    if (is_done &&
        (is_done = annotation_init(&annotation, &profiles, options.coverage.source_maps, file, error))) {
        show(&annotation, &input->recording->problems, arguments);
        annotation_deinit(&annotation);
    }
    profiles_deinit(&profiles);
    return is_done;
}

static int run(const struct arguments *arguments, struct error *error)
{
    size_t count = arguments->operand_count;
    bool file_is_last = count > 0 && g_file_test(arguments->operands[0], G_FILE_TEST_IS_DIR);
    const char *file = count > 0 ? arguments->operands[file_is_last ? count - 1 : 0] : NULL;
    if (!file || g_file_test(file, G_FILE_TEST_IS_DIR)) {
        error_set(error, "name a source file: libtrace annotate FILE [RECORDING...]");
        return STATUS_USAGE;
    }
    struct arguments recordings = *arguments;
    recordings.operands += !file_is_last;
    recordings.operand_count--;

    struct input input;
    if (!input_open(&input, &recordings, error))
        return STATUS_USAGE;
    bool is_done = annotate(&input, file, arguments, error);
    input_close(&input);
    return is_done ? STATUS_DONE : STATUS_USAGE;
}

const struct command command_annotate = {
    .name = "annotate",
    .operands = "FILE [RECORDING...]",
    .summary = "Print a source file with its runs, allocations and times",
    .description =
        "FILE is a source's path, or the end of one. An allocation is shown on the line of this file "
        "that is nearest to it, so a call into another file has what that call allocated. Times are "
        "beside each function's name.",
    .flags = {coverage_flags, heap_flags, heap_fold_flags, json_flags, input_flags},
    .run = run,
};
