#include "decoder/base/output_file.h"
#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/profiles_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/html/html_report.h"

static const struct flag flags[] = {
    {"output", FLAG_TEXT, "FILE", "Where to write the page; - is stdout", 'o'},
    {"no-sources", FLAG_SWITCH, NULL, "Leave the text of source files out of the page", 0},
    {0},
};

struct analysed {
    struct input input;
    struct profiles profiles;
};

/* Analyses the kinds in `wanted` that the recording has. */
static bool analyse(struct analysed *analysed, unsigned wanted, const struct arguments *arguments,
                    struct error *error)
{
    struct profiles *profiles = &analysed->profiles;
    struct profile_options options = {.wanted = wanted,
                                      .heap = {.survey = HEAP_SURVEY_PAGES, .scans = SCANS_WANTED},
                                      .calls.with_tree = true};
    if (!coverage_flags_read(arguments, &options.coverage, error) ||
        !profiles_init(profiles, &analysed->input, arguments, &options, error))
        return false;
    heap_results_group(&profiles->heap, HEAP_BY_LINE);
    return true;
}

static bool analyse_baseline(struct analysed *baseline, const struct recording *current,
                             const struct arguments *arguments, struct error *error)
{
    if (!input_open_paths(&baseline->input, arguments->operands, 1, arguments, error))
        return false;
    unsigned shared =
        baseline->input.recording->contents & current->contents & (CONTENT_HEAP | CONTENT_CALLS);
    if (!shared)
        return error_set(error, "nothing to compare: %s and %s must both have the heap, or both have calls",
                         arguments->operands[0], arguments->operands[1]);
    return analyse(baseline, shared, arguments, error);
}

static void analysed_deinit(struct analysed *analysed)
{
    profiles_deinit(&analysed->profiles);
    input_close(&analysed->input);
}

static void append_given(GString *text, const struct arguments *arguments, const char *name)
{
    for (const char *const *value = arguments_list(arguments, name); *value; value++)
        g_string_append_printf(text, "%s--%s%s%s", text->len ? " " : "", name, **value ? " " : "", *value);
}

/* The page's reader did not see the command line. */
static char *describe_narrowing(const struct arguments *arguments)
{
    const struct flag *const tables[] = {window_flags, heap_flags, coverage_flags};
    GString *text = g_string_new(NULL);
    append_given(text, arguments, "pid");
    append_given(text, arguments, "running");
    for (size_t table = 0; table < G_N_ELEMENTS(tables); table++) {
        for (const struct flag *flag = tables[table]; flag->name; flag++)
            append_given(text, arguments, flag->name);
    }
    return g_string_free(text, text->len == 0);
}

static bool write_page(const struct analysed *current, const struct analysed *baseline,
                       const struct arguments *arguments, struct error *error)
{
    g_autofree char *narrowing = describe_narrowing(arguments);
    const struct page_contents contents = {
        .profiles = &current->profiles,
        .baseline = baseline->input.recording ? &baseline->profiles : NULL,
        .narrowing = narrowing,
        .with_sources = !arguments_has(arguments, "no-sources"),
    };
    struct output_file file;
    if (!output_file_open(&file, arguments_text(arguments, "output", NULL), error))
        return false;
    html_report_write(&contents, file.stream);
    if (!current->input.recording->problems.complete)
        caveats_complain(&current->input.recording->problems);
    return output_file_commit(&file, error);
}

static bool make_page(struct analysed *current, struct analysed *baseline, const struct arguments *arguments,
                      struct error *error)
{
    if (!arguments_has(arguments, "output"))
        return error_set(error, "html needs a file to write: -o report.html");
    if (arguments->operand_count > 2)
        return error_set(error, "html takes one recording, or an old and a new one to compare");
    bool compares = arguments->operand_count == 2;
    bool opened = compares ? input_open_paths(&current->input, arguments->operands + 1, 1, arguments, error)
                           : input_open(&current->input, arguments, error);
    return opened && analyse(current, CONTENT_ALL, arguments, error) &&
           (!compares || analyse_baseline(baseline, current->input.recording, arguments, error)) &&
           write_page(current, baseline, arguments, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct analysed current = {0}, baseline = {0};
    bool made = make_page(&current, &baseline, arguments, error);
    analysed_deinit(&baseline);
    analysed_deinit(&current);
    return made ? STATUS_DONE : STATUS_USAGE;
}

const struct command command_html = {
    .name = "html",
    .operands = "[[OLD] RECORDING]",
    .summary = "Write one page to share, with charts, flame graphs and source",
    .description =
        "Writes one file that opens offline, with a view of each kind that was recorded. Given an older "
        "recording too, its flame graphs show what changed. The page holds command lines and source text.",
    .flags = {flags, scan_flags, window_flags, heap_flags, heap_fold_flags, coverage_flags, input_flags},
    .run = run,
};
