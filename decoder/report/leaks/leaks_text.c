#include "decoder/base/table.h"
#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/heap/heap_position.h"
#include "decoder/report/heap/heap_text.h"
#include "decoder/report/leaks/leaks_report.h"

enum { CALLERS_SHOWN = 2 };

static void append_amount(GString *text, const char *words, double bytes, double blocks)
{
    g_string_append_printf(text, "%s%s in %s block%s", words, units_size(bytes).text,
                           units_count(blocks).text, units_plural(blocks));
}

static void append_scans(GString *text, const struct heap_reach *reach)
{
    uint32_t count = reach->exit_scans + reach->live_scans;
    g_string_append(text, " Scanned ");
    if (count > 1)
        g_string_append_printf(text, "%s processes, ", units_count(count).text);
    if (reach->live_scans)
        g_string_append_printf(text, "%swhile running, with a pause of %s%s.",
                               reach->exit_scans ? "at exit or " : "", count > 1 ? "at most " : "",
                               units_duration((double)reach->longest_pause_ns).text);
    else
        g_string_append(text, "at exit.");
    if (reach->live_scans && reach->exit_scans)
        g_string_append_printf(text, " The figures include %s that ended; --running has only the rest.",
                               units_count(reach->exit_scans).text);
}

void leaks_print_summary(const struct heap_profile *profile)
{
    const struct heap_cost *totals = &profile->totals;
    const struct heap_reach *reach = profile->reach;
    bool has_lost = totals->lost_blocks + totals->indirect_blocks > 0,
         is_partial = reach->is_lower_bound || reach->unscanned;
    g_autoptr(GString) text = g_string_new(NULL);
    if (has_lost)
        append_amount(text,
                      profile->sample_interval ? "Lost in all: at least about "
                      : is_partial             ? "Lost in all: at least "
                                               : "Lost in all: ",
                      totals->lost_bytes, totals->lost_blocks);
    else
        g_string_append(text, is_partial ? "No block is known to be lost" : "No block is lost");
    if (totals->indirect_blocks > 0)
        append_amount(text, ", and indirectly ", totals->indirect_bytes, totals->indirect_blocks);
    append_amount(text, profile->sample_interval ? ". Held: about " : ". Held: ", totals->held_bytes,
                  totals->held_blocks);
    append_scans(g_string_append_c(text, '.'), reach);
    terminal_paragraph(has_lost ? STYLE_HEADING : is_partial ? STYLE_WARNING : STYLE_GOOD, "%s", text->str);
    if (totals->suppressed_lost_bytes > 0)
        terminal_paragraph(STYLE_DIM, "Suppressed: %s more that is lost.",
                           units_size(totals->suppressed_lost_bytes).text);
}

/* The caller frees it. */
static char *row_name(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct recording *recording = rows->profile->recording;
    if (rows->grouping == HEAP_BY_PROCESS)
        return g_strdup_printf("process %u: %s", recording_process(recording, row->owner)->pid,
                               recording_process(recording, row->owner)->command);
    if (rows->grouping == HEAP_BY_THREAD)
        return row->owner == NO_OWNER
                   ? g_strdup("an unknown thread")
                   : g_strdup_printf("thread %u", recording_thread(recording, row->owner)->tid);
    struct frame frame = row->frame ? heap_row_position(rows, row)
                                    : *frame_walk_frame(rows->profile, rows->folding->charged[row->sites[0]]);
    if (rows->grouping == HEAP_BY_MODULE)
        return g_strdup(frame.module ? frame.module : "no module");
    return heap_position_with_function(rows->profile->symbols, &frame);
}

static void print_callers(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct frame *callers[CALLERS_SHOWN];
    size_t count = leak_row_callers(rows, row, callers, CALLERS_SHOWN);
    for (size_t index = 0; index < count; index++) {
        g_autofree char *position = heap_position_with_function(rows->profile->symbols, callers[index]);
        terminal_line(STYLE_DIM, "      from %s", position);
    }
}

static void print_origin(const struct heap_rows *rows, const struct heap_row *row)
{
    if (rows->grouping == HEAP_BY_STACK) {
        heap_print_stack(rows->profile, heap_profile_site(rows->profile, row->sites[0])->stack);
        return;
    }
    g_autofree char *name = row_name(rows, row);
    terminal_line(STYLE_POSITION, "    %s%s", name, heap_row_is_pool(rows, row) ? " [pool]" : "");
    if (rows->grouping == HEAP_BY_LINE)
        print_callers(rows, row);
}

static void print_indirect(const struct heap_rows *rows, size_t limit, GArray *shown)
{
    struct table *table = table_new();
    table_add_column(table, "indirect", COLUMN_NUMBER);
    table_add_column(table, "blocks", COLUMN_NUMBER);
    table_add_column(table, "allocated at", COLUMN_PATH);
    table_add_column(table, "lost with the blocks of", COLUMN_TEXT);
    size_t count = 0;
    for (const struct heap_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (row->cost.indirect_blocks == 0 || count++ >= limit)
            continue;
        heap_row_add_sites(row, shown);
        const struct frame *owner = leak_row_owner(rows, row);
        g_autofree char *name = row_name(rows, row),
                        *lost_with = owner ? leak_frame_text(rows->profile, owner) : NULL;
        table_add_cell(table, STYLE_HEADING, "%s", units_size(row->cost.indirect_bytes).text);
        table_add_cell(table, STYLE_PLAIN, "%s", units_count(row->cost.indirect_blocks).text);
        table_add_cell(table, STYLE_POSITION, "%s", name);
        table_add_cell(table, STYLE_DIM, "%s", lost_with ? lost_with : "");
    }
    terminal_newline();
    table_print(table);
    caveats_print_left_out(count, limit, "row", "");
}

void leaks_print_lost(const struct heap_rows *rows, size_t limit, GArray *shown)
{
    g_autoptr(GPtrArray) lost = leak_rows_lost(rows);
    for (unsigned index = 0; index < MIN(lost->len, limit); index++) {
        const struct heap_row *row = g_ptr_array_index(lost, index);
        g_autofree char *amount = leak_lost_text(rows, row), *freed = leak_freed_text(rows, row);
        terminal_newline();
        terminal_paragraph(STYLE_BAD, "Lost: %s.", amount);
        print_origin(rows, row);
        heap_row_add_sites(row, shown);
        if (freed)
            terminal_paragraph(STYLE_PLAIN, "    %s", freed);
    }
    caveats_print_left_out(lost->len, limit, "row", "");
    if (rows->profile->totals.indirect_blocks > 0)
        print_indirect(rows, limit, shown);
}

static void print_held_row(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct site_reach *holder = leak_row_holder(rows, row);
    g_autofree char *path = leak_holder_text(rows, holder), *name = row_name(rows, row);
    g_autoptr(GString) text = g_string_new(path);
    g_string_append_printf(text, " -> %s block%s %s %s", units_count(row->cost.held_blocks).text,
                           units_plural(row->cost.held_blocks), row->owner == NO_OWNER ? "from" : "of", name);
    /* Of each site only the best path is kept, and its others may read the same. */
    struct path_reach reach = leak_row_path_reach(rows, row, path);
    if (reach.bytes < row->cost.held_bytes / 2)
        g_string_append_printf(text, " (this path leads to at least %s)", units_count(reach.blocks).text);
    if (heap_growth_is_warning(row->growth))
        g_string_append(text, " [growing]");
    terminal_print(STYLE_HEADING, "%10s  ", units_size(row->cost.held_bytes).text);
    terminal_finish_line(heap_growth_is_warning(row->growth) ? STYLE_WARNING : STYLE_PLAIN, 12, text->str);
}

void leaks_print_held(struct heap_rows *rows, size_t limit, GArray *shown)
{
    if (rows->sort == HEAP_SORT_LOST)
        heap_rows_sort(rows, HEAP_SORT_HELD);
    size_t count = 0;
    double runtime_bytes = 0;
    for (const struct heap_row *row = rows->items; row < rows->items + rows->count; row++) {
        /* Every program has these, and in a clean one they would be the whole table. */
        if (limit != SIZE_MAX && row->cost.held_bytes > 0 &&
            row->cost.runtime_bytes >= row->cost.live_bytes && row->cost.runtime_bytes > 0) {
            runtime_bytes += row->cost.held_bytes;
            continue;
        }
        if (row->cost.held_blocks == 0 || count++ >= limit)
            continue;
        if (count == 1) {
            terminal_newline();
            terminal_line(STYLE_DIM, "%10s  by", "held");
        }
        print_held_row(rows, row);
        heap_row_add_sites(row, shown);
    }
    caveats_print_left_out(count, limit, "row", "");
    if (runtime_bytes == 0)
        return;
    if (count == 0)
        terminal_newline();
    terminal_paragraph(STYLE_DIM, "%s that is held is kept by the runtime until exit; --top 0 shows it.",
                       count ? units_size(runtime_bytes).text : "All");
}
