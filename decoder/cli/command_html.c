#include "decoder/base/output_file.h"
#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/heap_input.h"
#include "decoder/cli/page_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/html/html_report.h"

static const struct flag flags[] = {
    {"output", FLAG_TEXT, "FILE", "Where to write the page; - is stdout", 'o'},
    {"sum", FLAG_SWITCH, NULL, "Add the recordings up, instead of comparing two", 0},
    {"slowest", FLAG_LIST, "GLOB", "Show the slowest calls of these functions (default: the likeliest)", 0},
    {"no-sources", FLAG_SWITCH, NULL, "Leave the text of source files out of the page", 0},
    {0},
};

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
            if (strcmp(flag->name, "source-map") != 0)
                append_given(text, arguments, flag->name);
    }
    return g_string_free(text, text->len == 0);
}

static bool write_page(const struct page_contents *contents, const struct arguments *arguments,
                       struct error *error)
{
    struct output_file file;
    if (!output_file_open(&file, arguments_text(arguments, "output", NULL), error))
        return false;
    html_report_write(contents, file.stream);
    if (!output_file_commit(&file, error))
        return false;
    const struct problems *problems = &page_contents_whole(contents)->recording->problems;
    if (!problems->complete)
        caveats_complain(problems);
    return true;
}

static bool open_inputs(struct input *current, struct input *baseline, const struct arguments *arguments,
                        struct error *error)
{
    if (!arguments_has(arguments, "output"))
        return error_set(error, "html needs a file to write: -o report.html");
    if (arguments->operand_count < 2 || arguments_has(arguments, "sum"))
        return input_open(current, arguments, error);
    if (arguments->operand_count > 2)
        return error_set(
            error, "html takes one recording, or an old and a new one to compare; --sum adds several up");
    return input_open_paths(current, arguments->operands + 1, 1, arguments, error) &&
           input_open_paths(baseline, arguments->operands, 1, arguments, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct input current = {0}, baseline = {0};
    g_autofree char *narrowing = describe_narrowing(arguments);
    struct page_contents contents = {.narrowing = narrowing,
                                     .with_sources = !arguments_has(arguments, "no-sources")};
    bool made =
        open_inputs(&current, &baseline, arguments, error) &&
        page_input_analyse(&contents, &current, baseline.recording ? &baseline : NULL, arguments, error) &&
        write_page(&contents, arguments, error);
    page_contents_deinit(&contents);
    input_close(&baseline);
    input_close(&current);
    return made ? STATUS_DONE : STATUS_USAGE;
}

const struct command command_html = {
    .name = "html",
    .operands = "[[OLD] RECORDING | --sum RECORDING...]",
    .summary = "Write one page to share, with charts, flame graphs and source",
    .description =
        "Writes one file that opens offline, with a view of each kind that was recorded. Given an older "
        "recording too, it shows what changed, as diff does. The page holds command lines and source text.",
    .flags = {flags, scan_flags, window_flags, heap_flags, heap_fold_flags, coverage_flags, input_flags},
    .run = run,
};
