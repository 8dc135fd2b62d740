#include "decoder/base/terminal.h"
#include "decoder/cli/gate.h"
#include "decoder/cli/heap_gate.h"
#include "decoder/cli/heap_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/heap/heap_text.h"
#include "decoder/report/leaks/leaks_report.h"

enum { TEXT_ROWS = 10, TEXT_WRAPPERS = 8 };

static const struct flag view_flags[] = {
    {"by", FLAG_CHOICE, HEAP_GROUPING_WORDS, "What a row is (default: line)", 0},
    {"sort", FLAG_CHOICE, HEAP_SORT_WORDS SCAN_SORT_WORDS, "What ranks the rows (default: lost, then held)",
     0},
    {"tree", FLAG_SWITCH, NULL, "Show a tree of calls, from main inward", 0},
    {"bottom-up", FLAG_SWITCH, NULL, "Show a tree from the lines that allocate out to their callers", 0},
    {0},
};

static const struct flag fail_if_flags[] = {
    {"fail-if", FLAG_LIST, "CONDITION", "Exit with status 1 if this holds, as in 'lost_bytes>0'", 0},
    {0},
};

static bool wants_tree(const struct arguments *arguments)
{
    return arguments_has(arguments, "tree") || arguments_has(arguments, "bottom-up");
}

static void print_json(const struct arguments *arguments, const struct heap_rows *rows,
                       const struct heap_tree *tree)
{
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    leaks_json(&json, rows, input_row_limit(arguments, TEXT_ROWS));
    if (tree)
        heap_json_tree(&json, tree);
    caveats_json(&json, &rows->profile->recording->problems);
    json_end_object(&json);
}

static void print_text(const struct arguments *arguments, struct heap_rows *rows,
                       const struct heap_tree *tree)
{
    leaks_print_summary(rows->profile);
    g_autoptr(GArray) shown = tree ? NULL : g_array_new(false, false, sizeof(uint32_t));
    if (tree) {
        terminal_newline();
        heap_print_tree(rows->profile, tree, input_row_limit(arguments, SIZE_MAX));
    } else {
        leaks_print_lost(rows, input_row_limit(arguments, TEXT_ROWS), shown);
        leaks_print_held(rows, input_row_limit(arguments, TEXT_ROWS), shown);
    }
    heap_print_folded(rows->folding, shown, TEXT_WRAPPERS);
    caveats_print(&rows->profile->recording->problems);
}

static int show(const struct heap_profile *profile, enum heap_grouping grouping,
                const struct arguments *arguments, struct error *error)
{
    struct heap_folding *folding = input_heap_folding(profile, arguments);
    struct heap_rows *rows = heap_rows_new(profile, folding, grouping);
    bool has_lost = profile->totals.lost_blocks + profile->totals.indirect_blocks > 0;
    heap_rows_sort(rows, arguments_number(arguments, "sort", has_lost ? HEAP_SORT_LOST : HEAP_SORT_HELD));
    struct heap_tree storage, *tree = wants_tree(arguments) ? &storage : NULL;
    if (tree)
        heap_tree_init(tree, rows, arguments_has(arguments, "bottom-up"));
    if (arguments_has(arguments, "json"))
        print_json(arguments, rows, tree);
    else
        print_text(arguments, rows, tree);
    if (tree)
        heap_tree_deinit(tree);
    int status = heap_gate_check(arguments, rows, error);
    heap_rows_free(rows);
    heap_folding_free(folding);
    return status;
}

static int report_on(const struct input *input, const struct arguments *arguments, struct error *error)
{
    enum heap_grouping grouping = arguments_number(arguments, "by", HEAP_BY_LINE);
    struct heap_options options = {.split = heap_split_for(grouping), .scans = SCANS_REQUIRED};
    struct heap_profile *profile = input_heap_profile(input, arguments, &options, error);
    int status = STATUS_USAGE;
    if (profile && heap_profile_is_scanned(profile))
        status = show(profile, grouping, arguments, error);
    else if (profile && !input_require_scan(profile, error) && arguments_has(arguments, "fail-if"))
        status = STATUS_CHECK_FAILED;
    heap_profile_free(profile);
    return status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    if (arguments_has(arguments, "mappings"))
        error_set(error, "mappings are roots, and are never lost: leave out --mappings");
    else if (wants_tree(arguments) && arguments_number(arguments, "by", HEAP_BY_LINE) != HEAP_BY_LINE)
        error_set(error, "a tree is made of lines: leave out --by");
    else if (heap_gate_check(arguments, NULL, error) == STATUS_DONE)
        return input_run(report_on, arguments, error);
    return STATUS_USAGE;
}

const struct command command_leaks = {
    .name = "leaks",
    .operands = "[RECORDING...]",
    .summary = "Tell lost blocks from held ones, and show who holds those",
    .description =
        "A block is held if pointers lead to it from a variable, a stack or mapped memory, indirect if only "
        "lost blocks point to it, and else lost. A process that has exited was scanned then, if it was "
        "recorded with --record leaks. One that is running is scanned now, which stops it for a moment.",
    .flags = {view_flags, top_flags, json_flags, window_flags, heap_flags, heap_fold_flags, fail_if_flags,
              gate_flags, input_flags},
    .refused_flag = "mappings",
    .always_scans = true,
    .run = run,
};
