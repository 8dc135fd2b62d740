#include <unistd.h>

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/analysis/coverage/coverage_profile_build.h"
#include "decoder/base/output_file.h"
#include "decoder/cli/calls_input.h"
#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/heap_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/export/coverage_export.h"
#include "decoder/report/export/exports.h"

#define FORMAT_WORDS "pprof|folded|perfetto|massif|xray|lcov|cobertura"
enum format { PPROF, FOLDED, PERFETTO, MASSIF, XRAY, LCOV, COBERTURA, FORMAT_COUNT };

enum kind { KIND_HEAP, KIND_CALLS, KIND_ANY };

#define WEIGHT_WORDS "peak|live|bytes|allocations|temporary|self|total|calls|aborted|lost|held"
static const struct {
    enum kind kind;
    unsigned order; /* an enum heap_sort or an enum call_order */
} weights[] = {
    {KIND_HEAP, HEAP_SORT_PEAK},        {KIND_HEAP, HEAP_SORT_LIVE},      {KIND_HEAP, HEAP_SORT_BYTES},
    {KIND_HEAP, HEAP_SORT_ALLOCATIONS}, {KIND_HEAP, HEAP_SORT_TEMPORARY}, {KIND_CALLS, CALL_ORDER_SELF},
    {KIND_CALLS, CALL_ORDER_SELF}, /* a flame graph adds the totals up itself */
    {KIND_CALLS, CALL_ORDER_CALLS},     {KIND_CALLS, CALL_ORDER_ABORTED}, {KIND_HEAP, HEAP_SORT_LOST},
    {KIND_HEAP, HEAP_SORT_HELD},
};

static const struct flag export_flags[] = {
    {"format", FLAG_CHOICE, FORMAT_WORDS, "The format to write", 0},
    {"output", FLAG_TEXT, "FILE", "Where to write it; - is stdout", 'o'},
    {0},
};

static const struct flag format_flags[] = {
    {"kind", FLAG_CHOICE, "heap|calls", "For pprof and folded: only this, of a recording that has both", 0},
    {"sort", FLAG_CHOICE, WEIGHT_WORDS,
     "For folded: what a stack weighs (default: peak, or self without the heap)", 0},
    {"min-time", FLAG_DURATION, "TIME", "For perfetto: leave out calls that took less", 0},
    {"depth", FLAG_NUMBER, "N", "For perfetto: only N levels of calls", 0},
    {"names", FLAG_TEXT, "FILE", "For xray: also write each function's id and name to this file", 0},
    {0},
};

struct job {
    const struct arguments *arguments;
    enum format format;
    struct input input;
    FILE *out;
    struct output_file names;
};

static const char *given_flag(const struct arguments *arguments, const struct flag *flags)
{
    for (; flags->name; flags++)
        if (arguments_has(arguments, flags->name))
            return flags->name;
    return NULL;
}

static bool has_heap(const struct job *job)
{
    return job->input.recording->contents & (CONTENT_HEAP | CONTENT_MAPPINGS);
}

static bool has_calls(const struct job *job)
{
    return job->input.recording->contents & CONTENT_CALLS;
}

/* What the flags ask for, or else what there is. */
static bool choose_kind(const struct job *job, enum kind *kind, struct error *error)
{
    const struct arguments *arguments = job->arguments;
    const char *heap_flag = given_flag(arguments, heap_flags);
    *kind = arguments_number(arguments, "kind", KIND_ANY);
    if (arguments_has(arguments, "sort")) {
        enum kind sorted = weights[arguments_number(arguments, "sort", 0)].kind;
        if (*kind != KIND_ANY && *kind != sorted)
            return error_set(error, "--sort %s does not go with --kind %s",
                             arguments_text(arguments, "sort", ""), arguments_text(arguments, "kind", ""));
        *kind = sorted;
    }
    if (heap_flag && *kind == KIND_CALLS)
        return error_set(error, "--%s is for the heap, not for calls", heap_flag);
    if (*kind == KIND_ANY && (heap_flag || !has_calls(job)))
        *kind = KIND_HEAP;
    else if (*kind == KIND_ANY && !has_heap(job))
        *kind = KIND_CALLS;
    return true;
}

static struct call_profile *call_tree_of(const struct job *job, struct error *error)
{
    return input_call_profile(&job->input, job->arguments, &(struct call_options){.with_tree = true}, error);
}

static bool write_stacks(struct job *job, struct error *error)
{
    enum kind kind;
    if (!choose_kind(job, &kind, error))
        return false;
    bool wants_heap = kind != KIND_CALLS,
         wants_calls = kind == KIND_CALLS || (kind == KIND_ANY && job->format == PPROF);
    struct heap_profile *heap = NULL;
    struct call_profile *calls = NULL;
    bool is_sorted = arguments_has(job->arguments, "sort");
    unsigned order = weights[arguments_number(job->arguments, "sort", 0)].order;
    bool needs_scan = kind == KIND_HEAP && order >= HEAP_SORT_LOST;
    struct heap_options options = {.scans = needs_scan             ? SCANS_REQUIRED
                                            : job->format == PPROF ? SCANS_WANTED
                                                                   : SCANS_UNWANTED};
    bool is_ready =
        (!wants_heap || (heap = input_heap_profile(&job->input, job->arguments, &options, error))) &&
        (!needs_scan || input_require_scan(heap, error)) &&
        (!wants_calls || (calls = call_tree_of(job, error)));
    if (is_ready && job->format == PPROF)
        export_pprof(job->out, heap, calls);
    else if (is_ready && heap)
        export_folded_heap(job->out, heap, is_sorted ? order : HEAP_SORT_PEAK);
    else if (is_ready)
        export_folded_calls(job->out, calls, is_sorted ? order : CALL_ORDER_SELF);
    g_clear_pointer(&heap, heap_profile_free);
    call_profile_free(calls);
    return is_ready;
}

static bool write_massif(struct job *job, struct error *error)
{
    struct heap_profile *heap = input_heap_profile(&job->input, job->arguments, NULL, error);
    if (!heap)
        return false;
    export_massif(job->out, heap);
    heap_profile_free(heap);
    return true;
}

/* A timeline has only the single calls that a ring has kept. */
static void note_dropped_calls(struct recording *recording, const struct call_window *window)
{
    for (uint32_t process = 0; process < recording->processes->len; process++)
        if (recording_process(recording, process)->events_from > window->from)
            problems_add_note(&recording->problems,
                              "the ring has dropped older events, which a timeline lacks");
}

static bool write_perfetto(struct job *job, struct error *error)
{
    const struct arguments *arguments = job->arguments;
    struct replay_options options = {.min_ns = arguments_number(arguments, "min-time", 0),
                                     .max_depth = arguments_number(arguments, "depth", 0)};
    if (!input_call_window(&job->input, arguments, &options.window, error))
        return false;
    struct heap_profile *heap = NULL;
    bool wants_heap = has_heap(job) || !has_calls(job) || given_flag(arguments, heap_flags);
    bool is_ready = !wants_heap || (heap = input_heap_profile(&job->input, arguments, NULL, error));
    note_dropped_calls(job->input.recording, &options.window);
    if (is_ready)
        export_perfetto(job->out, job->input.recording, job->input.symbols, &options, heap);
    g_clear_pointer(&heap, heap_profile_free);
    input_call_window_deinit(&options.window);
    return is_ready;
}

static bool write_xray(struct job *job, struct error *error)
{
    const char *names = arguments_text(job->arguments, "names", NULL);
    struct call_window window;
    input_allow_events_alone(&job->input);
    if (!recording_require(job->input.recording, CONTENT_CALLS, error) ||
        (names && !output_file_open(&job->names, names, error)) ||
        !input_call_window(&job->input, job->arguments, &window, error))
        return false;
    note_dropped_calls(job->input.recording, &window);
    export_xray(job->out, job->names.stream, job->input.recording, job->input.symbols, &window);
    input_call_window_deinit(&window);
    return true;
}

static bool write_coverage(struct job *job, struct error *error)
{
    struct recording *recording = job->input.recording;
    struct coverage_options options;
    if (!coverage_flags_read(job->arguments, &options, error) ||
        !recording_require(recording, CONTENT_COVERAGE, error))
        return false;
    struct coverage_profile *profile = coverage_profile_build(recording, job->input.symbols, &options);
    coverage_note_optimised(profile, &recording->problems);
    if (profile->branches.were_not_recorded)
        problems_add_note(&recording->problems, "%s", branch_caveat(profile));
    if (job->format == LCOV)
        coverage_write_lcov(job->out, profile, &recording->problems);
    else
        coverage_write_cobertura(job->out, profile, recording->start_wall_ns);
    coverage_profile_free(profile);
    return true;
}

static const struct format_rules {
    bool (*write)(struct job *job, struct error *error);
    const struct flag *tables[2];
    const char *own_flags[3];
    bool is_binary;
} formats[FORMAT_COUNT] = {
    [PPROF] = {write_stacks, {window_flags, heap_flags}, {"kind"}, true},
    [FOLDED] = {write_stacks, {window_flags, heap_flags}, {"kind", "sort"}, false},
    [PERFETTO] = {write_perfetto, {window_flags, heap_flags}, {"min-time", "depth"}, false},
    [MASSIF] = {write_massif, {window_flags, heap_flags}, {NULL}, false},
    [XRAY] = {write_xray, {window_flags}, {"names"}, true},
    [LCOV] = {write_coverage, {coverage_flags}, {NULL}, false},
    [COBERTURA] = {write_coverage, {coverage_flags}, {NULL}, false},
};

/* A filter that was silently ignored would mislead. */
static const char *find_foreign_flag(const struct arguments *arguments, const struct format_rules *rules)
{
    const struct flag *const shared[] = {window_flags, heap_flags, coverage_flags};
    for (size_t index = 0; index < G_N_ELEMENTS(shared); index++) {
        const char *given = given_flag(arguments, shared[index]);
        if (given && shared[index] != rules->tables[0] && shared[index] != rules->tables[1])
            return given;
    }
    for (const struct flag *flag = format_flags; flag->name; flag++)
        if (arguments_has(arguments, flag->name) && !g_strv_contains(rules->own_flags, flag->name))
            return flag->name;
    return NULL;
}

static bool check_usage(const struct job *job, struct error *error)
{
    const struct arguments *arguments = job->arguments;
    const char *format = arguments_text(arguments, "format", NULL),
               *path = arguments_text(arguments, "output", NULL);
    if (!format)
        return error_set(error, "export needs --format " FORMAT_WORDS);
    if (!path)
        return error_set(error, "export needs -o FILE, or -o - for stdout");
    const char *foreign = find_foreign_flag(arguments, &formats[job->format]);
    if (foreign)
        return error_set(error, "--%s does not go with --format %s", foreign, format);
    if (formats[job->format].is_binary && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(error, "%s is a binary format, and stdout is a terminal; give -o FILE", format);
    return true;
}

static bool end_file(struct output_file *file, bool is_written, struct error *error)
{
    if (!file->stream)
        return is_written;
    if (is_written)
        return output_file_commit(file, error);
    output_file_discard(file);
    return false;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct job job = {.arguments = arguments, .format = arguments_number(arguments, "format", PPROF)};
    if (!check_usage(&job, error) || !input_open(&job.input, arguments, error))
        return STATUS_USAGE;
    struct output_file file;
    bool is_written = output_file_open(&file, arguments_text(arguments, "output", NULL), error);
    if (is_written) {
        job.out = file.stream;
        is_written = end_file(&file, formats[job.format].write(&job, error), error);
        is_written = end_file(&job.names, is_written, error);
    }
    if (is_written)
        caveats_complain(&job.input.recording->problems);
    input_close(&job.input);
    return is_written ? STATUS_DONE : STATUS_USAGE;
}

const struct command command_export = {
    .name = "export",
    .operands = "[RECORDING...]",
    .summary = "Write a recording in another tool's format",
    .description =
        "pprof has the heap and calls; folded, stacks for flame graphs; perfetto, a timeline of calls, "
        "marks, events and the heap; massif, the heap over time; xray, calls and events as an FDR log; "
        "lcov and cobertura, coverage. Filters work as in the reports, and the totals are the same.",
    .flags = {export_flags, format_flags, scan_flags, window_flags, heap_flags, coverage_flags, input_flags},
    .run = run,
};
