#include "decoder/base/terminal.h"
#include "decoder/base/units.h"
#include "decoder/cli/gate.h"
#include "decoder/cli/heap_gate.h"
#include "decoder/cli/heap_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/heap/heap_chart.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/heap/heap_memprof.h"
#include "decoder/report/heap/heap_text.h"
#include "decoder/report/heap/resident_report.h"
#include "decoder/report/running_report.h"

enum { TEXT_ROWS = 15, TEXT_STACKS = 5, TEXT_WRAPPERS = 8, CHART_HEIGHT = 12 };

enum format { FORMAT_TEXT, FORMAT_MEMPROF };

static const struct flag view_flags[] = {
    {"by", FLAG_CHOICE, HEAP_GROUPING_WORDS, "What a row is (default: line)", 0},
    {"sort", FLAG_CHOICE, HEAP_SORT_WORDS, "What ranks the rows (default: peak; with --from, live)", 0},
    {"tree", FLAG_SWITCH, NULL, "Show a tree of calls, from main inward", 0},
    {"bottom-up", FLAG_SWITCH, NULL, "Show a tree from the lines that allocate out to their callers", 0},
    {"chart", FLAG_SWITCH, NULL, "Draw live bytes and resident size over time", 0},
    {"resident", FLAG_SWITCH, NULL, "Break the resident size down, and rank the lines that pin free space",
     0},
    {"histogram", FLAG_SWITCH, NULL, "Show the blocks' sizes and lifetimes", 0},
    {"format", FLAG_CHOICE, "text|memprof", "With memprof, print the report of Tarantool's memory profiler",
     0},
    {0},
};

static const struct flag fail_if_flags[] = {
    {"fail-if", FLAG_LIST, "CONDITION", "Exit with status 1 if this holds, as in 'live_bytes>1M'", 0},
    {0},
};

static bool wants_tree(const struct arguments *arguments)
{
    return arguments_has(arguments, "tree") || arguments_has(arguments, "bottom-up");
}

static bool wants_memprof(const struct arguments *arguments)
{
    return arguments_number(arguments, "format", FORMAT_TEXT) == FORMAT_MEMPROF;
}

static bool flags_agree(const struct arguments *arguments, struct error *error)
{
    static const char *const own_views[] = {"json",      "by",    "sort",      "tree",
                                            "bottom-up", "chart", "histogram", "resident"};
    for (size_t index = 0; wants_memprof(arguments) && index < G_N_ELEMENTS(own_views); index++)
        if (arguments_has(arguments, own_views[index]))
            return error_set(error, "--format memprof has a layout of its own: leave out --%s",
                             own_views[index]);
    static const char *const partial_views[] = {"by",     "tree",   "bottom-up", "from",    "to",
                                                "thread", "filter", "min-size",  "mappings"};
    for (size_t index = 0; index < G_N_ELEMENTS(partial_views); index++)
        if (arguments_has(arguments, "resident") && arguments_has(arguments, partial_views[index]))
            return error_set(error, "--resident is of whole processes, by line: leave out --%s",
                             partial_views[index]);
    if (wants_tree(arguments) && arguments_number(arguments, "by", HEAP_BY_LINE) != HEAP_BY_LINE)
        return error_set(error, "a tree is made of lines: leave out --by");
    return heap_gate_check(arguments, NULL, error) == STATUS_DONE;
}

static void print_json(const struct arguments *arguments, const struct heap_rows *rows,
                       const struct heap_tree *tree)
{
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    heap_json_totals(&json, rows);
    heap_json_rows(&json, rows, input_row_limit(arguments, TEXT_ROWS));
    if (tree)
        heap_json_tree(&json, tree);
    if (arguments_has(arguments, "chart"))
        heap_json_timeline(&json, rows->profile);
    if (arguments_has(arguments, "resident"))
        heap_json_breakdown(&json, rows, input_row_limit(arguments, TEXT_ROWS));
    running_json(&json, rows->profile->running);
    if (arguments_has(arguments, "histogram"))
        heap_json_histograms(&json, rows->profile);
    caveats_json(&json, &rows->profile->recording->problems);
    json_end_object(&json);
}

/* Under a ranking by growth, a row that holds nothing would only fill the screen. */
static size_t rows_worth_showing(const struct heap_rows *rows)
{
    size_t most = rows->grouping == HEAP_BY_STACK ? TEXT_STACKS : TEXT_ROWS, count = 0;
    while (rows->sort == HEAP_SORT_GROWTH && count < MIN(most, rows->count) &&
           (rows->items[count].growth.bytes > 0 || rows->items[count].cost.live_bytes > 0))
        count++;
    return count ? count : most;
}

static void print_ranking(const struct arguments *arguments, const struct heap_rows *rows)
{
    size_t limit = input_row_limit(arguments, rows_worth_showing(rows));
    heap_print_rows(rows, limit);
    caveats_print_left_out(heap_rows_listed(rows), limit, "row", "");
    heap_print_growth_hint(rows);
    if (!rows->folding)
        return;
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(uint32_t));
    for (size_t index = 0; index < MIN(limit, heap_rows_listed(rows)); index++)
        heap_row_add_sites(&rows->items[index], shown);
    heap_print_folded(rows->folding, shown, TEXT_WRAPPERS);
}

static void print_text(const struct arguments *arguments, const struct heap_rows *rows,
                       const struct heap_tree *tree)
{
    const struct heap_profile *profile = rows->profile;
    bool has_chart = arguments_has(arguments, "chart"), has_histogram = arguments_has(arguments, "histogram");
    running_print(profile->running, RUNNING_ROWS);
    if (profile->running)
        terminal_newline();
    heap_print_summary(profile);
    if (has_chart) {
        terminal_newline();
        heap_print_chart(profile, CHART_HEIGHT);
    }
    if (has_histogram) {
        terminal_newline();
        heap_print_histograms(profile);
    }
    if (arguments_has(arguments, "resident")) {
        terminal_newline();
        resident_print_breakdown(profile, rows->folding, input_row_limit(arguments, TEXT_ROWS));
    } else if (rows->count > 0 && (tree || !has_histogram)) {
        terminal_newline();
        if (tree)
            heap_print_tree(profile, tree, input_row_limit(arguments, SIZE_MAX));
        else
            print_ranking(arguments, rows);
        if (tree)
            heap_print_folded(rows->folding, NULL, TEXT_WRAPPERS);
    }
    caveats_print(&profile->recording->problems);
}

static void print_view(const struct arguments *arguments, const struct heap_rows *rows)
{
    if (wants_memprof(arguments)) {
        heap_print_memprof(rows->profile, input_row_limit(arguments, SIZE_MAX));
        if (rows->profile->sample_interval)
            terminal_complain("these are estimates: the recording is sampled");
        caveats_complain(&rows->profile->recording->problems);
        return;
    }
    struct heap_tree tree;
    bool has_tree = wants_tree(arguments);
    if (has_tree)
        heap_tree_init(&tree, rows, arguments_has(arguments, "bottom-up"));
    (arguments_has(arguments, "json") ? print_json : print_text)(arguments, rows, has_tree ? &tree : NULL);
    if (has_tree)
        heap_tree_deinit(&tree);
}

static int report_on(const struct input *input, const struct arguments *arguments, struct error *error)
{
    enum heap_grouping grouping =
        arguments_number(arguments, "by", wants_memprof(arguments) ? HEAP_BY_STACK : HEAP_BY_LINE);
    enum heap_sort sort = arguments_number(
        arguments, "sort", arguments_has(arguments, "from") ? HEAP_SORT_LIVE : HEAP_SORT_PEAK);
    struct heap_options options = {
        .split = heap_split_for(grouping),
        .scans = heap_gate_needs_scan(arguments) ? SCANS_REQUIRED : SCANS_UNWANTED,
        .track_releases = wants_memprof(arguments),
        .survey = arguments_has(arguments, "resident") ? HEAP_SURVEY_PAGES : HEAP_SURVEY_PROCESSES,
    };
    if (options.survey == HEAP_SURVEY_PAGES && !recording_require(input->recording, CONTENT_HEAP, error))
        return STATUS_USAGE;
    struct heap_profile *profile = input_heap_profile(input, arguments, &options, error);
    if (!profile || (sort == HEAP_SORT_TEMPORARY && !heap_gate_needs_temporaries(profile, error))) {
        heap_profile_free(profile);
        return STATUS_USAGE;
    }
    struct heap_folding *folding = grouping < HEAP_BY_STACK ? input_heap_folding(profile, arguments) : NULL;
    struct heap_rows *rows = heap_rows_new(profile, folding, grouping);
    heap_rows_sort(rows, sort);
    print_view(arguments, rows);
    int status = heap_gate_check(arguments, rows, error);
    heap_rows_free(rows);
    heap_folding_free(folding);
    heap_profile_free(profile);
    return status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    return flags_agree(arguments, error) ? input_run(report_on, arguments, error) : STATUS_USAGE;
}

const struct command command_heap = {
    .name = "heap",
    .operands = "[RECORDING...]",
    .summary = "Rank the lines that allocate, hold or leak memory",
    .description =
        "A row is the first line outside the allocator's wrappers. peak is what it held at the moment of the "
        "peak, live what it never freed, and growth the pace at which its live bytes keep rising: sort by "
        "that to find a leak in a program that never exits, or that frees everything at exit.",
    .flags = {view_flags, top_flags, json_flags, window_flags, heap_flags, heap_fold_flags, fail_if_flags,
              gate_flags, input_flags},
    .run = run,
};
