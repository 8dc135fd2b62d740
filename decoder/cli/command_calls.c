#include "decoder/cli/calls_input.h"
#include "decoder/cli/heap_input.h"
#include "decoder/report/calls/calls_replay.h"
#include "decoder/report/calls/calls_report.h"
#include "decoder/report/calls/calls_slowest.h"
#include "decoder/report/calls/calls_tree.h"
#include "decoder/report/calls/calls_waits.h"
#include "decoder/report/caveats.h"

enum { TEXT_ROWS = 20, TEXT_TREE_ROWS = 40, SLOWEST_ROWS = 20 };

enum view {
    VIEW_FUNCTIONS,
    VIEW_TREE,
    VIEW_CALLERS,
    VIEW_REPLAY,
    VIEW_ABORTED,
    VIEW_SLOWEST,
    VIEW_WAITS,
    VIEW_COUNT
};

static const char *const view_flags[VIEW_COUNT] = {NULL,      "tree",    "callers", "replay",
                                                   "aborted", "slowest", "waits"};

static const struct flag calls_flags[] = {
    {"sort", FLAG_CHOICE, CALL_ORDER_WORDS, "What ranks the rows (default: self)", 0},
    {"slowest", FLAG_TEXT, "GLOB", "Show the slowest calls of these functions, and their causes", 0},
    {"waits", FLAG_SWITCH, NULL, "Rank locks and blocking calls by the time lost; needs --record libcalls",
     0},
    {"tree", FLAG_SWITCH, NULL, "Show the call tree, with direct recursion folded", 0},
    {"callers", FLAG_TEXT, "FUNCTION", "Show who called this function; a glob may match several", 0},
    {"replay", FLAG_SWITCH, NULL, "Show every call, nested, one thread after another", 0},
    {"function", FLAG_TEXT, "GLOB", "With --replay: only these calls, and what is inside them", 0},
    {"aborted", FLAG_SWITCH, NULL, "Show the calls that never returned, each with its reason", 0},
    {"min-time", FLAG_DURATION, "TIME", "With --replay or --tree: leave out what took less", 0},
    {"depth", FLAG_NUMBER, "N", "With --replay or --tree: show N levels", 0},
    {0},
};

struct request {
    const struct arguments *arguments;
    enum view view;
    struct input input;
    struct replay_options replay;
    struct call_profile *profile;
    struct call_slowest *slowest;
    struct call_waits *waits;
    GArray *chosen; /* uint32_t: the functions that a glob names */
};

static bool choose_view(const struct arguments *arguments, enum view *chosen, struct error *error)
{
    *chosen = VIEW_FUNCTIONS;
    for (enum view view = VIEW_TREE; view < VIEW_COUNT; view++) {
        if (!arguments_has(arguments, view_flags[view]))
            continue;
        if (*chosen != VIEW_FUNCTIONS)
            return error_set(error, "--%s and --%s are different views; give one", view_flags[*chosen],
                             view_flags[view]);
        *chosen = view;
    }
    bool nests = *chosen == VIEW_TREE || *chosen == VIEW_REPLAY;
    if (!nests && (arguments_has(arguments, "min-time") || arguments_has(arguments, "depth")))
        return error_set(error, "--min-time and --depth go with --replay or --tree");
    if (*chosen != VIEW_REPLAY && arguments_has(arguments, "function"))
        return error_set(error, "--function goes with --replay");
    return arguments_number(arguments, "depth", 1) > 0 || error_set(error, "--depth must be at least 1");
}

static bool analyse(struct request *request, struct error *error)
{
    const struct arguments *arguments = request->arguments;
    request->replay.min_ns = arguments_number(arguments, "min-time", 0);
    request->replay.max_depth = arguments_number(arguments, "depth", 0);
    request->replay.max_rows = arguments_number(arguments, "top", 0);
    request->replay.function = arguments_text(arguments, "function", NULL);
    if (!input_call_window(&request->input, arguments, &request->replay.window, error))
        return false;
    if (request->view == VIEW_WAITS && !(request->input.recording->contents & CONTENT_LIBCALLS))
        return error_set(error, "waits were not recorded: %s",
                         recording_could_have_copies(request->input.recording)
                             ? "record with --record calls,libcalls"
                             : "that needs x86-64");
    if (request->view == VIEW_REPLAY)
        input_allow_events_alone(&request->input);
    /* Also for a replay: it finds the problems that the replay has too. */
    const struct call_options options = {
        .with_tree = request->view == VIEW_TREE,
        .fold_recursion = true,
        .with_edges = request->view == VIEW_CALLERS,
        .aborted_limit = request->view == VIEW_ABORTED ? input_row_limit(arguments, TEXT_ROWS) : 0};
    request->profile = input_call_profile(&request->input, arguments, &options, error);
    if (!request->profile)
        return false;
    enum call_order order = arguments_number(arguments, "sort", CALL_ORDER_SELF);
    if (order == CALL_ORDER_ALLOCATIONS || order == CALL_ORDER_BYTES)
        if (!recording_require(request->input.recording, CONTENT_HEAP, error))
            return false;
    const char *glob =
        arguments_text(arguments, "callers", arguments_text(arguments, "slowest", request->replay.function));
    if (glob && !(request->chosen = input_find_functions(request->profile, glob, error)))
        return false;
    bool has_top = arguments_has(arguments, "top");
    if (request->view == VIEW_SLOWEST)
        request->slowest =
            call_slowest_build(request->profile, request->chosen, &request->replay.window,
                               has_top ? input_row_limit(arguments, 0) : SLOWEST_ROWS, !has_top);
    if (request->view == VIEW_WAITS)
        request->waits = call_waits_build(request->profile, &request->replay.window);
    return true;
}

static struct tree_limits tree_limits_of(const struct request *request)
{
    return (struct tree_limits){request->replay.min_ns, request->replay.max_depth,
                                MAX(input_row_limit(request->arguments, TEXT_TREE_ROWS), 1)};
}

static void print_text(const struct request *request, enum call_order order, size_t limit)
{
    const struct tree_limits limits = tree_limits_of(request);
    if (request->view == VIEW_TREE)
        calls_print_tree(request->profile, &limits);
    else if (request->view == VIEW_CALLERS)
        calls_print_callers(request->profile, request->chosen, limit);
    else if (request->view == VIEW_REPLAY)
        calls_print_replay(request->input.recording, request->input.symbols, &request->replay);
    else if (request->view == VIEW_ABORTED)
        calls_print_aborted(request->profile);
    else if (request->view == VIEW_SLOWEST)
        calls_print_slowest(request->slowest, arguments_has(request->arguments, "top"));
    else if (request->view == VIEW_WAITS)
        calls_print_waits(request->waits, limit);
    else
        calls_print_functions(request->profile, order, limit);
    caveats_print(&request->input.recording->problems);
}

static void print_json(const struct request *request, enum call_order order, size_t limit)
{
    const struct tree_limits limits = tree_limits_of(request);
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    calls_json_functions(&json, request->profile, order, limit);
    if (request->view == VIEW_TREE)
        calls_json_tree(&json, request->profile, &limits);
    else if (request->view == VIEW_CALLERS)
        calls_json_callers(&json, request->profile, request->chosen, limit);
    else if (request->view == VIEW_REPLAY)
        calls_json_replay(&json, request->input.recording, request->input.symbols, &request->replay);
    else if (request->view == VIEW_ABORTED)
        calls_json_aborted(&json, request->profile);
    else if (request->view == VIEW_SLOWEST)
        calls_json_slowest(&json, request->slowest);
    else if (request->view == VIEW_WAITS)
        calls_json_waits(&json, request->waits, limit);
    caveats_json(&json, &request->input.recording->problems);
    json_end_object(&json);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct request request = {.arguments = arguments};
    if (!choose_view(arguments, &request.view, error) || !input_open(&request.input, arguments, error))
        return STATUS_USAGE;
    bool done = analyse(&request, error);
    if (done)
        (arguments_has(arguments, "json") ? print_json : print_text)(
            &request, arguments_number(arguments, "sort", CALL_ORDER_SELF),
            input_row_limit(arguments, TEXT_ROWS));
    g_clear_pointer(&request.chosen, g_array_unref);
    call_slowest_free(request.slowest);
    call_waits_free(request.waits);
    call_profile_free(request.profile);
    input_call_window_deinit(&request.replay.window);
    input_close(&request.input);
    return done ? STATUS_DONE : STATUS_USAGE;
}

const struct command command_calls = {
    .name = "calls",
    .operands = "[RECORDING...]",
    .summary = "Count and time calls, and say why the slowest were slow",
    .description =
        "Shows each function's calls, its total time with recursion counted once, its own time, and how "
        "long single calls took. With the heap recorded, also what it allocated itself. --slowest sets "
        "single calls beside the median one, and names the waits, locks and callees that made the "
        "difference. Reads XRay logs too: give their binary with --symbols.",
    .flags = {calls_flags, window_flags, top_flags, json_flags, input_flags},
    .run = run,
};
