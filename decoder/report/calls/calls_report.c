/* The table of functions. */
#include "decoder/report/calls/calls_report.h"

#include "decoder/analysis/unmeasured/reasons.h"
#include "decoder/base/units.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/caveats.h"

struct columns {
    bool long_calls, aborted, min, median, p99, max, allocations;
};

/* A narrow terminal keeps its width for the names, and for what the rows are ranked by. */
static struct columns columns_for(const struct call_profile *profile, enum call_order order)
{
    enum { WIDTH_FOR_SPREAD = 100, WIDTH_FOR_ALLOCATIONS = 120, WIDTH_FOR_ALL = 140, COUNT_WIDTH = 10 };

    bool by_heap = order == CALL_ORDER_ALLOCATIONS || order == CALL_ORDER_BYTES;
    bool has_long_calls = profile->totals.short_calls > 0, has_aborted = profile->totals.aborted > 0;
    size_t width = terminal_width() - COUNT_WIDTH * ((size_t)has_long_calls + has_aborted);
    bool extremes_fit = width >= (profile->totals.allocations ? WIDTH_FOR_ALL : WIDTH_FOR_ALLOCATIONS);
    return (struct columns){
        .long_calls = has_long_calls,
        .aborted = has_aborted,
        .min = order == CALL_ORDER_MIN || extremes_fit,
        .median = order == CALL_ORDER_MEDIAN || width >= WIDTH_FOR_SPREAD,
        .p99 = order == CALL_ORDER_P99 || width >= WIDTH_FOR_SPREAD,
        .max = order == CALL_ORDER_MAX || extremes_fit,
        .allocations = profile->totals.allocations > 0 && (by_heap || width >= WIDTH_FOR_ALLOCATIONS),
    };
}

static struct table *new_table(struct columns columns)
{
    const char *const headings[] = {"self",
                                    "share",
                                    "total",
                                    "calls",
                                    columns.long_calls ? "long" : NULL,
                                    columns.aborted ? "aborted" : NULL,
                                    columns.min ? "min" : NULL,
                                    columns.median ? "median" : NULL,
                                    columns.p99 ? "p99" : NULL,
                                    columns.max ? "max" : NULL,
                                    columns.allocations ? "allocations" : NULL,
                                    columns.allocations ? "bytes" : NULL};
    struct table *table = table_new();
    for (size_t index = 0; index < G_N_ELEMENTS(headings); index++)
        if (headings[index])
            table_add_column(table, headings[index], COLUMN_NUMBER);
    calls_add_function_columns(table, "function");
    return table;
}

/* The limit is not proved for a function that did not always read the clock. */
static void add_single_duration(struct table *table, const struct call_profile *profile,
                                const struct call_function *function, bool is_shown, uint64_t ns)
{
    if (is_shown && call_function_is_below(function, ns) && function->was_untimed)
        table_add_cell(table, STYLE_DIM, "untimed");
    else if (is_shown && call_function_is_below(function, ns))
        table_add_cell(table, STYLE_DIM, "<%s",
                       units_duration((double)profile->recording->settings.min_time_ns).text);
    else if (is_shown)
        table_add_cell(table, STYLE_PLAIN, "%s",
                       call_function_knows(profile, function, ns) ? units_duration((double)ns).text : "");
}

static void add_time_cells(struct table *table, const struct call_profile *profile,
                           const struct call_figures *figures)
{
    if (figures->short_calls == figures->calls && !figures->total_ns) {
        for (int cell = 0; cell < 3; cell++)
            table_add_cell(table, STYLE_DIM, "-");
        return;
    }
    calls_add_duration_cell(table, figures->self_ns);
    table_add_cell(table, STYLE_DIM, "%s",
                   units_percent((double)figures->self_ns, (double)profile->totals.self_ns).text);
    calls_add_duration_cell(table, figures->total_ns);
}

static void add_row(struct table *table, const struct call_profile *profile,
                    const struct call_function *function, struct columns columns)
{
    const struct call_figures *figures = &function->figures;
    add_time_cells(table, profile, figures);
    table_add_cell(table, STYLE_PLAIN, "%s", units_count((double)figures->calls).text);
    if (columns.long_calls)
        calls_add_count_cell(table, STYLE_PLAIN, figures->calls - figures->short_calls);
    if (columns.aborted)
        calls_add_count_cell(table, STYLE_WARNING, figures->aborted);
    add_single_duration(table, profile, function, columns.min, function->min_ns);
    add_single_duration(table, profile, function, columns.median, function->median_ns);
    add_single_duration(table, profile, function, columns.p99, function->p99_ns);
    add_single_duration(table, profile, function, columns.max, function->max_ns);
    if (columns.allocations) {
        calls_add_count_cell(table, STYLE_PLAIN, figures->allocations);
        table_add_cell(table, STYLE_PLAIN, "%s",
                       figures->allocations ? units_size((double)figures->bytes).text : "");
    }
    calls_add_function_cells(table, profile, call_profile_index(profile, function), "");
}

/* In `report`, a server's sleeping threads would fill the few rows. Returns the first names. */
static GString *take_out_idle(const struct call_profile *profile, GPtrArray *ranked)
{
    enum { MOST_NAMED = 3 };

    GString *names = g_string_new(NULL);
    for (size_t rank = 0, count = 0; rank < ranked->len;) {
        const struct call_function *function = ranked->pdata[rank];
        if (!function->is_idle) {
            rank++;
            continue;
        }
        if (count < MOST_NAMED)
            g_string_append_printf(names, "%s%s", count ? ", " : "",
                                   symbols_short_name(profile->symbols, function->definition->function));
        else if (count == MOST_NAMED)
            g_string_append(names, " and more");
        count++;
        g_ptr_array_remove_index(ranked, rank);
    }
    return names;
}

/* Returns how many rows were left out. */
static size_t print_table(const struct call_profile *profile, enum call_order order, size_t limit,
                          struct columns columns)
{
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, order);
    const struct call_figures *totals = &profile->totals;
    terminal_print(STYLE_HEADING, "%s call%s of %s function%s in %s", units_count((double)totals->calls).text,
                   units_plural((double)totals->calls), units_count(ranked->len).text,
                   units_plural(ranked->len), units_duration((double)totals->self_ns).text);
    if (profile->recording->threads->len > 1)
        terminal_print(STYLE_PLAIN, " over all threads");
    if (totals->aborted)
        terminal_print(STYLE_WARNING, "; %s never returned", units_count((double)totals->aborted).text);
    terminal_newline();
    g_autoptr(GString) idle = take_out_idle(profile, ranked);
    size_t shown = MIN(limit, ranked->len);
    if (shown == 0)
        return ranked->len;
    struct table *table = new_table(columns);
    for (size_t rank = 0; rank < shown; rank++)
        add_row(table, profile, g_ptr_array_index(ranked, rank), columns);
    table_print(table);
    if (idle->len)
        terminal_paragraph(STYLE_DIM, "Left out, as loops wait there for work: %s. calls --waits has them.",
                           idle->str);
    return ranked->len - shown;
}

void calls_print_summary(const struct call_profile *profile, size_t limit)
{
    print_table(profile, CALL_ORDER_SELF, limit,
                (struct columns){.long_calls = profile->totals.short_calls > 0});
}

void calls_print_functions(const struct call_profile *profile, enum call_order order, size_t limit)
{
    struct columns columns = columns_for(profile, order);
    size_t left_out = print_table(profile, order, limit, columns);
    caveats_print_left_out(left_out, 0, "function", "");
    if (!columns.min || !columns.max)
        terminal_paragraph(STYLE_DIM, "A wider terminal, a pipe or --json has every column.");
}

static void json_single_duration(struct json *json, const char *key, const struct call_profile *profile,
                                 const struct call_function *function, uint64_t ns)
{
    if (call_function_knows(profile, function, ns))
        json_unsigned(json, key, ns);
    else
        json_null(json, key);
}

static void json_row(struct json *json, const struct call_profile *profile,
                     const struct call_function *function)
{
    json_begin_object(json, NULL);
    frame_json(json, function->definition);
    calls_json_figures(json, profile, &function->figures);
    json_single_duration(json, "min_ns", profile, function, function->min_ns);
    json_single_duration(json, "median_ns", profile, function, function->median_ns);
    json_single_duration(json, "p99_ns", profile, function, function->p99_ns);
    json_single_duration(json, "max_ns", profile, function, function->max_ns);
    json_unsigned(json, "short_calls", function->figures.short_calls);
    json_bool(json, "untimed", function->was_untimed);
    json_begin_object(json, "abort_reasons");
    for (enum call_ending ending = 0; ending < CALL_ENDING_COUNT; ending++)
        if (call_ending_is_abort(ending) && function->endings[ending])
            json_unsigned(json, call_ending_name(ending), function->endings[ending]);
    json_end_object(json);
    json_end_object(json);
}

static void json_unmeasured(struct json *json, const GArray *functions)
{
    json_begin_array(json, "not_measured");
    for (guint index = 0; index < functions->len; index++) {
        const struct unmeasured_callee *function = &g_array_index(functions, struct unmeasured_callee, index);
        json_begin_object(json, NULL);
        json_string(json, "function", function->name);
        json_string(json, "module", function->module);
        json_string(json, "reason", function->reason);
        json_string(json, "cure", reason_cure(function->reason));
        json_end_object(json);
    }
    json_end_array(json);
}

void calls_json_functions(struct json *json, const struct call_profile *profile, enum call_order order,
                          size_t limit)
{
    json_unsigned_or_null(json, "min_time_ns", profile->recording->settings.min_time_ns);
    json_begin_object(json, "totals");
    calls_json_figures(json, profile, &profile->totals);
    json_unsigned(json, "short_calls", profile->totals.short_calls);
    json_end_object(json);
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, order);
    json_begin_array(json, "rows");
    for (size_t rank = 0; rank < MIN(limit, ranked->len); rank++)
        json_row(json, profile, g_ptr_array_index(ranked, rank));
    json_end_array(json);
    json_unmeasured(json, profile->unmeasured);
}

void calls_json_summary(struct json *json, const struct call_profile *profile, size_t limit)
{
    calls_json_functions(json, profile, CALL_ORDER_SELF, limit);
    calls_json_deaths(json, profile);
}

const struct next_step calls_next_step = {"calls", "--tree", "where the time went"};
