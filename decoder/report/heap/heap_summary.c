#include "decoder/base/table.h"
#include "decoder/base/units.h"
#include "decoder/report/heap/heap_chart.h"
#include "decoder/report/heap/heap_position.h"
#include "decoder/report/heap/heap_text.h"
#include "decoder/report/heap/resident_report.h"

enum { FINDING_SPARKLINE_WIDTH = 16 };

static void append_margin(GString *text, const struct heap_profile *profile, double margin, double value)
{
    if (profile->sample_interval && value > 0)
        g_string_append_printf(text, " (±%s)", units_percent(margin, value).text);
}

static void print_totals(const struct heap_profile *profile)
{
    const struct heap_cost *totals = &profile->totals;
    g_autoptr(GString) text = g_string_new(profile->is_mappings ? "Mappings: " : "Heap: ");
    g_string_append_printf(text, "%s %s%s", units_count(totals->allocations).text,
                           profile->is_mappings ? "mapping" : "allocation",
                           units_plural(totals->allocations));
    append_margin(text, profile, heap_margin(totals->allocations_variance), totals->allocations);
    g_string_append_printf(text, " of %s", units_size(totals->bytes).text);
    append_margin(text, profile, heap_margin(totals->bytes_variance), totals->bytes);
    g_string_append_printf(text, ", peak %s", units_size(totals->peak_bytes).text);
    append_margin(text, profile, heap_peak_margin(profile, totals->peak_bytes), totals->peak_bytes);
    if (profile->recording->has_times && !profile->peak_was_dropped && totals->peak_bytes > 0)
        g_string_append_printf(text, " at %s", units_duration((double)profile->peak_time).text);
    terminal_paragraph(STYLE_HEADING, "%s", text->str);
}

/* The runtime's blocks are known only by the names in their stacks, so a scan has the last word. */
static double bytes_kept_by_runtime(const struct heap_profile *profile)
{
    double bytes = profile->totals.runtime_bytes;
    for (uint32_t site = 0; profile->reach && site < profile->sites->len; site++) {
        const struct heap_cost *cost = &heap_profile_site(profile, site)->cost;
        bytes -= MIN(cost->runtime_bytes, heap_cost_weight(cost, HEAP_SORT_LOST));
    }
    return bytes;
}

/* "153 KiB, 153 KiB of it" would hide the bytes that matter. */
static void append_runtime_share(GString *text, const struct heap_profile *profile)
{
    double kept = bytes_kept_by_runtime(profile), rest = profile->totals.live_bytes - kept;
    if (kept < 1)
        return;
    if (rest <= 0)
        g_string_append(text, ", all");
    else if (rest < kept / 10)
        g_string_append_printf(text, ", all but %s", units_size(rest).text);
    else
        g_string_append_printf(text, ", %s", units_size(kept).text);
    g_string_append(text, " of it kept by the runtime until exit");
}

static void print_live(const struct heap_profile *profile)
{
    const struct heap_cost *totals = &profile->totals;
    g_autoptr(GString) text = g_string_new(units_size(totals->live_bytes).text);
    append_margin(text, profile, heap_margin(totals->live_bytes_variance), totals->live_bytes);
    bool is_a_sum = totals->live_bytes > totals->peak_bytes && profile->recording->processes->len > 1;
    g_string_append(text, is_a_sum           ? " live at the end of each process, added up"
                          : profile->running ? " live now"
                                             : " live at the end");
    append_runtime_share(text, profile);
    if (totals->at_exit_bytes > 0 && !profile->is_mappings && profile->recording->directories->len > 0 &&
        !profile->reach)
        g_string_append(text, profile->recording->contents & CONTENT_LEAKS
                                  ? ". `libtrace leaks` tells whether any is lost"
                                  : ". --record leaks tells whether any is lost");
    /* For a tree that runs, the sum would mix what it holds with what ended processes once did. */
    bool is_server = running_processes_are_tree(profile->running);
    if (!is_server)
        terminal_paragraph(STYLE_PLAIN, "%s.", text->str);
    if (totals->handed_over_bytes > 0 && !is_server)
        terminal_paragraph(STYLE_DIM, "%s of it was held by processes when they called exec or daemonised.",
                           units_size(totals->handed_over_bytes).text);
    if (totals->suppressed_bytes > 0)
        terminal_paragraph(STYLE_DIM, "Suppressed: %s more.", units_size(totals->suppressed_bytes).text);
}

static void print_coverage(const struct heap_profile *profile)
{
    if (profile->sample_interval) {
        g_autofree char *since =
            profile->sampled_from > profile->timeline.start_time
                ? g_strdup_printf(" from %s on", units_duration((double)profile->sampled_from).text)
                : g_strdup("");
        terminal_paragraph(STYLE_WARNING,
                           "These are estimates with 95%% margins: one allocation per %s was sampled%s.",
                           units_size((double)profile->sample_interval).text, since);
    }
    if (profile->has_pools)
        terminal_paragraph(
            STYLE_DIM,
            "Blocks of the program's own pools count as well as the memory that they are cut from.");
}

void heap_print_summary(const struct heap_profile *profile)
{
    print_totals(profile);
    print_live(profile);
    resident_print_readings(profile);
    print_coverage(profile);
}

/* A table of one row, which cuts a long name to the terminal's width. */
static void print_position(const struct heap_profile *profile, const struct frame *frame, bool is_caller,
                           const char *sparkline)
{
    g_autofree char *position = heap_position_with_function(profile->symbols, frame);
    struct table *table = table_new();
    table_add_column(table, "", COLUMN_TEXT);
    if (sparkline)
        table_add_column(table, "", COLUMN_NUMBER);
    table_add_cell(table, is_caller ? STYLE_DIM : STYLE_POSITION, "    %s%s", is_caller ? "  from " : "",
                   position);
    if (sparkline)
        table_add_cell(table, STYLE_DIM, "%s", sparkline);
    table_print(table);
}

void heap_print_finding(const struct heap_profile *profile, const struct finding *finding)
{
    terminal_paragraph(finding->is_warning ? STYLE_BAD : STYLE_PLAIN, "%s", finding->text);
    g_autofree char *sparkline =
        finding->series_count > 0
            ? heap_sparkline(finding->series, finding->series_count, FINDING_SPARKLINE_WIDTH)
            : NULL;
    size_t shown =
        finding->kind <= FINDING_GROWTH || (finding->frame_count > 0 && !finding->frames[0]->is_named)
            ? finding->frame_count
            : MIN(finding->frame_count, 2);
    for (size_t index = 0; index < shown; index++)
        print_position(profile, finding->frames[index], index > 0, index == 0 ? sparkline : NULL);
}

void heap_print_growth_hint(const struct heap_rows *rows)
{
    const struct heap_row *fastest = NULL;
    for (const struct heap_row *row = rows->items; row < rows->items + rows->count; row++)
        if (heap_growth_is_warning(row->growth) &&
            (!fastest || row->growth.per_second > fastest->growth.per_second))
            fastest = row;
    if (rows->sort == HEAP_SORT_GROWTH && heap_rows_growth(rows).bytes == 0)
        terminal_line(STYLE_GOOD, "Nothing keeps rising through this run.");
    if (rows->sort == HEAP_SORT_GROWTH || !fastest)
        return;
    g_autofree char *position = rows->grouping == HEAP_BY_LINE
                                    ? heap_position_with_function(rows->profile->symbols, fastest->frame)
                                    : g_strdup("Part of the heap");
    terminal_paragraph(STYLE_WARNING, "%s keeps growing, by %s so far: see --sort growth.", position,
                       units_size(fastest->growth.bytes).text);
}

void heap_print_folded(const struct heap_folding *folding, const GArray *sites, size_t limit)
{
    g_autoptr(GPtrArray) wrappers = heap_folding_passed(folding, sites);
    if (wrappers->len == 0 && !folding->has_interpreter)
        return;
    g_autoptr(GString) names =
        g_string_new(folding->has_interpreter ? "the script's interpreter and libraries" : "");
    for (guint index = 0; index < MIN(wrappers->len, limit); index++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (const char *)wrappers->pdata[index]);
    if (wrappers->len > limit)
        g_string_append_printf(names, " and %zu more", wrappers->len - limit);
    terminal_paragraph(STYLE_DIM, "Folded into their callers: %s. --no-fold shows them.", names->str);
}
