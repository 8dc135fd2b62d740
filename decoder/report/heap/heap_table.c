#include <math.h>

#include "decoder/base/table.h"
#include "decoder/base/units.h"
#include "decoder/report/heap/heap_chart.h"
#include "decoder/report/heap/heap_position.h"
#include "decoder/report/heap/heap_text.h"

enum { SPARKLINE_WIDTH = 12, LEAST_FOLDED_REPEATS = 8, MAX_INDENT = 24, MAX_FIGURES = 4, NARROW_WIDTH = 120 };

static const char *const headings[] = {
    [HEAP_SORT_PEAK] = "peak",           [HEAP_SORT_LIVE] = "live",
    [HEAP_SORT_BYTES] = "bytes",         [HEAP_SORT_ALLOCATIONS] = "allocations",
    [HEAP_SORT_TEMPORARY] = "temporary", [HEAP_SORT_GROWTH] = "growth",
    [HEAP_SORT_LOST] = "lost",           [HEAP_SORT_HELD] = "held",
};

struct figures {
    size_t count;
    enum heap_sort items[MAX_FIGURES];
};

/* What a ranking shows: its own figure first, and few enough to leave width for the source position. */
static const struct figures figures_of[] = {
    [HEAP_SORT_PEAK] = {4, {HEAP_SORT_PEAK, HEAP_SORT_LIVE, HEAP_SORT_BYTES, HEAP_SORT_ALLOCATIONS}},
    [HEAP_SORT_LIVE] = {4, {HEAP_SORT_LIVE, HEAP_SORT_PEAK, HEAP_SORT_BYTES, HEAP_SORT_ALLOCATIONS}},
    [HEAP_SORT_BYTES] = {4, {HEAP_SORT_BYTES, HEAP_SORT_ALLOCATIONS, HEAP_SORT_PEAK, HEAP_SORT_LIVE}},
    [HEAP_SORT_ALLOCATIONS] = {4, {HEAP_SORT_ALLOCATIONS, HEAP_SORT_BYTES, HEAP_SORT_PEAK, HEAP_SORT_LIVE}},
    [HEAP_SORT_TEMPORARY] = {3, {HEAP_SORT_TEMPORARY, HEAP_SORT_ALLOCATIONS, HEAP_SORT_BYTES}},
    [HEAP_SORT_GROWTH] = {2, {HEAP_SORT_GROWTH, HEAP_SORT_LIVE}},
};

static struct short_text figure_text(const struct heap_profile *profile, enum heap_sort figure, double value)
{
    if (figure == HEAP_SORT_ALLOCATIONS || figure == HEAP_SORT_TEMPORARY)
        return units_count(value);
    if (figure != HEAP_SORT_GROWTH)
        return units_size(value);
    struct short_text rate = {"-"};
    if (value > 0 && profile->recording->has_times)
        g_snprintf(rate.text, sizeof rate.text, "%s/s", units_size(value).text);
    else if (value > 0)
        rate = (struct short_text){"rising"};
    return rate;
}

static struct short_text margin_text(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct heap_cost *cost = &row->cost;
    double value = rows->sort == HEAP_SORT_GROWTH ? row->growth.bytes : heap_row_weight(row, rows->sort);
    double margin = rows->sort == HEAP_SORT_LIVE          ? heap_margin(cost->live_bytes_variance)
                    : rows->sort == HEAP_SORT_BYTES       ? heap_margin(cost->bytes_variance)
                    : rows->sort == HEAP_SORT_ALLOCATIONS ? heap_margin(cost->allocations_variance)
                                                          : heap_peak_margin(rows->profile, value);
    struct short_text text = {""};
    if (value > 0)
        g_snprintf(text.text, sizeof text.text, "±%.0f%%", ceil(100 * margin / value));
    return text;
}

static const char *remark_on(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct heap_cost *cost = &row->cost;
    if (cost->suppressed_bytes > 0)
        return cost->live_bytes > 0 ? " [partly suppressed]" : " [suppressed]";
    bool is_narrow = terminal_width() < NARROW_WIDTH;
    bool is_no_leak =
        cost->live_bytes > 0 && heap_cost_leaked(cost) == 0 && heap_cost_weight(cost, HEAP_SORT_LOST) == 0;
    if (is_no_leak && cost->runtime_bytes >= cost->handed_over_bytes)
        return is_narrow ? " [runtime]" : " [kept by the runtime]";
    if (is_no_leak)
        return is_narrow ? " [handed over]" : " [held at exec or daemonising]";
    return heap_row_is_pool(rows, row) ? " [pool]" : "";
}

/* A narrow terminal cuts the cell's end, so there the remark goes first. */
static void add_name(struct table *table, enum style style, const char *name, const char *remark)
{
    if (remark[0] && (!name[0] || terminal_width() < NARROW_WIDTH))
        table_add_cell(table, style, "%s%s%s", remark + 1, name[0] ? " " : "", name);
    else
        table_add_cell(table, style, "%s%s", name, remark);
}

static char *row_sparkline(const struct heap_rows *rows, const struct heap_row *row)
{
    double series[HEAP_MAX_SLICES];
    return heap_sparkline(series, heap_row_series(rows, row, series), SPARKLINE_WIDTH);
}

/* `live` includes what processes held when they ended. */
static bool has_running_column(const struct heap_rows *rows, enum heap_sort figure)
{
    return figure == HEAP_SORT_LIVE && rows->profile->running && rows->profile->running->ended_live_bytes > 0;
}

static void add_columns(struct table *table, const struct heap_rows *rows)
{
    const struct figures *figures = &figures_of[rows->sort];
    for (size_t index = 0; index < figures->count; index++) {
        table_add_column(table, headings[figures->items[index]], COLUMN_NUMBER);
        if (index == 0 && rows->profile->sample_interval)
            table_add_column(table, "margin", COLUMN_NUMBER);
        if (has_running_column(rows, figures->items[index]))
            table_add_column(table, "running", COLUMN_NUMBER);
    }
    if (rows->sort == HEAP_SORT_GROWTH) {
        table_add_column(table, "since", COLUMN_NUMBER);
        table_add_column(table, "over time", COLUMN_NUMBER);
    }
    static const char *const names[][2] = {
        [HEAP_BY_LINE] = {"line", "function"},  [HEAP_BY_FUNCTION] = {"defined at", "function"},
        [HEAP_BY_MODULE] = {"module", ""},      [HEAP_BY_THREAD] = {"thread", "name"},
        [HEAP_BY_PROCESS] = {"pid", "command"},
    };
    table_add_column(table, names[rows->grouping][0], COLUMN_PATH);
    table_add_column(table, names[rows->grouping][1], COLUMN_TEXT);
}

static void add_figures(struct table *table, const struct heap_rows *rows, const struct heap_row *row)
{
    const struct figures *figures = &figures_of[rows->sort];
    for (size_t index = 0; index < figures->count; index++) {
        enum heap_sort figure = figures->items[index];
        table_add_cell(table, index == 0 ? STYLE_HEADING : STYLE_PLAIN, "%s",
                       figure_text(rows->profile, figure, heap_row_weight(row, figure)).text);
        if (index == 0 && rows->profile->sample_interval)
            table_add_cell(table, STYLE_DIM, "%s", margin_text(rows, row).text);
        if (has_running_column(rows, figure))
            table_add_cell(table, STYLE_PLAIN, "%s", units_size(row->cost.running_bytes).text);
    }
    if (rows->sort == HEAP_SORT_GROWTH) {
        bool has_start = row->growth.bytes > 0 && rows->profile->recording->has_times;
        table_add_cell(table, STYLE_PLAIN, "%s",
                       has_start ? units_duration((double)row->growth.since).text : "-");
        g_autofree char *sparkline = row_sparkline(rows, row);
        table_add_cell(table, heap_growth_is_warning(row->growth) ? STYLE_BAD : STYLE_DIM, "%s", sparkline);
    }
}

static void add_owner(struct table *table, const struct heap_rows *rows, uint32_t owner, const char *remark)
{
    const struct recording *recording = rows->profile->recording;
    if (owner == NO_OWNER) {
        table_add_cell(table, STYLE_DIM, "-");
        table_add_cell(table, STYLE_DIM, "before the ring's single events");
    } else if (rows->grouping == HEAP_BY_PROCESS) {
        table_add_cell(table, STYLE_POSITION, "%u", recording_process(recording, owner)->pid);
        const struct running_process *running = running_processes_get(rows->profile->running, owner);
        g_autofree char *name =
            g_strconcat(rows->profile->running && !running ? "[ended] " : "",
                        running ? running->title : recording_process(recording, owner)->command, NULL);
        add_name(table, STYLE_PLAIN, name, remark);
    } else {
        const struct thread *thread = recording_thread(recording, owner);
        table_add_cell(table, STYLE_POSITION, "%u", thread->tid);
        add_name(table, STYLE_PLAIN, thread->name ? thread->name : "", remark);
    }
}

/* An address says little, so its nearest caller with a name goes beside it. */
static void add_nameless_position(struct table *table, const struct heap_rows *rows,
                                  const struct heap_row *row, const char *remark)
{
    const struct heap_profile *profile = rows->profile;
    struct frame_walk walk = rows->folding->charged[heap_row_main_site(rows, row, rows->sort)];
    while (!heap_frames_is_entry(profile, walk.stack) && !frame_walk_frame(profile, walk)->is_named)
        walk = frame_walk_next(profile, walk);
    table_add_cell(table, STYLE_POSITION, "%s", row->frame->function);
    g_autofree char *caller =
        heap_frames_is_entry(profile, walk.stack)
            ? g_strdup("")
            : g_strconcat("under ",
                          symbols_short_name(profile->symbols, frame_walk_frame(profile, walk)->function),
                          NULL);
    add_name(table, STYLE_DIM, caller, remark);
}

static void add_position(struct table *table, const struct heap_rows *rows, const struct heap_row *row)
{
    const char *remark = remark_on(rows, row);
    if (!row->frame) {
        add_owner(table, rows, row->owner, remark);
        return;
    }
    struct frame frame = heap_row_position(rows, row);
    if (rows->grouping == HEAP_BY_MODULE) {
        table_add_cell(table, STYLE_POSITION, "%s", frame.module ? frame.module : "no module");
        add_name(table, STYLE_DIM, "", remark);
        return;
    }
    if (!frame.is_named && frame.kind == LOCATION_NATIVE && !frame.file) {
        add_nameless_position(table, rows, row, remark);
        return;
    }
    g_autofree char *position = heap_position_text(&frame);
    table_add_cell(table, STYLE_POSITION, "%s", position);
    add_name(table, STYLE_PLAIN, symbols_short_name(rows->profile->symbols, frame.function), remark);
}

static void print_table(const struct heap_rows *rows, size_t count)
{
    struct table *table = table_new();
    add_columns(table, rows);
    for (size_t index = 0; index < count; index++) {
        add_figures(table, rows, &rows->items[index]);
        add_position(table, rows, &rows->items[index]);
    }
    table_print(table);
}

static void print_stack_heading(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct figures *figures = &figures_of[rows->sort];
    for (size_t index = 0; index < figures->count; index++) {
        enum heap_sort figure = figures->items[index];
        terminal_print(index == 0 ? STYLE_HEADING : STYLE_PLAIN, "%s%s %s", index ? ", " : "",
                       headings[figure],
                       figure_text(rows->profile, figure, heap_row_weight(row, figure)).text);
        if (index == 0 && rows->profile->sample_interval)
            terminal_print(STYLE_DIM, " %s", margin_text(rows, row).text);
    }
    g_autofree char *sparkline = row_sparkline(rows, row);
    terminal_line(STYLE_DIM, "  %s%s", sparkline, remark_on(rows, row));
}

void heap_print_stack(const struct heap_profile *profile, uint32_t stack)
{
    struct table *table = table_new();
    table_add_column(table, "", COLUMN_NUMBER);
    table_add_column(table, "", COLUMN_TEXT);
    table_add_column(table, "", COLUMN_PATH);
    for (struct frame_walk walk = {stack, 0}; walk.stack;) {
        const struct frame *frame = frame_walk_frame(profile, walk);
        size_t repeats = 0;
        for (; walk.stack && frame_line_equal(frame, frame_walk_frame(profile, walk)); repeats++)
            walk = frame_walk_next(profile, walk);
        g_autofree char *position = heap_position_text(frame);
        g_autofree char *times = repeats > 1 ? g_strdup_printf(" (%zu times)", repeats) : g_strdup("");
        table_add_cell(table, STYLE_PLAIN, "  ");
        table_add_cell(table, STYLE_PLAIN, "%s%s%s", symbols_short_name(profile->symbols, frame->function),
                       frame->is_inlined ? " (inlined)" : "", times);
        table_add_cell(table, STYLE_POSITION, "%s", position);
    }
    table_print(table);
}

void heap_print_rows(const struct heap_rows *rows, size_t limit)
{
    size_t count = heap_rows_prepare(rows, limit);
    if (rows->grouping != HEAP_BY_STACK && count > 0)
        print_table(rows, count);
    for (size_t index = 0; rows->grouping == HEAP_BY_STACK && index < count; index++) {
        if (index > 0)
            terminal_newline();
        print_stack_heading(rows, &rows->items[index]);
        heap_print_stack(rows->profile, heap_profile_site(rows->profile, rows->items[index].sites[0])->stack);
    }
}

/* How many branches after this one are the same line again, each the only child of the last. */
static guint count_repeats(const GArray *branches, guint index)
{
    const struct heap_branch *first = &g_array_index(branches, struct heap_branch, index);
    guint count = 0;
    while (index + count + 1 < branches->len && first[count + 1].is_only_child &&
           frame_line_equal(first[count + 1].frame, first->frame))
        count++;
    return count;
}

void heap_print_tree(const struct heap_profile *profile, const struct heap_tree *tree, size_t limit)
{
    struct table *table = table_new();
    table_add_column(table, headings[tree->sort], COLUMN_NUMBER);
    table_add_column(table, "share", COLUMN_NUMBER);
    table_add_column(table,
                     tree->is_bottom_up ? "function, then its callers" : "function, then what it calls",
                     COLUMN_TEXT);
    table_add_column(table, "line", COLUMN_PATH);
    /* A chain of only children keeps its indent, or a real program's tree would leave the screen. */
    g_autofree int *indents = g_new(int, tree->branches->len);
    guint index = 0;
    for (size_t lines = 0; index < tree->branches->len && lines < limit; index++, lines++) {
        const struct heap_branch *branch = &g_array_index(tree->branches, struct heap_branch, index);
        int indent = indents[branch->depth] =
            branch->depth ? indents[branch->depth - 1] + !branch->is_only_child : 0;
        guint repeats = count_repeats(tree->branches, index);
        repeats = repeats >= LEAST_FOLDED_REPEATS ? repeats : 0;
        index += repeats;
        indents[branch->depth + repeats] = indent;
        g_autofree char *levels = repeats ? g_strdup_printf(" (%u levels)", repeats + 1) : g_strdup("");
        g_autofree char *position = heap_position_text(branch->frame);
        table_add_cell(table, STYLE_HEADING, "%s", figure_text(profile, tree->sort, branch->weight).text);
        table_add_cell(table, STYLE_DIM, "%s", units_percent(branch->weight, tree->total).text);
        table_add_cell(table, STYLE_PLAIN, "%*s%s%s%s", 2 * MIN(indent, MAX_INDENT), "",
                       branch->is_only_child ? "  " : "+ ",
                       symbols_short_name(profile->symbols, branch->frame->function), levels);
        table_add_cell(table, STYLE_POSITION, "%s", position);
    }
    table_print(table);
    if (tree->branches->len > index)
        terminal_line(STYLE_DIM, "%u more lines.", tree->branches->len - index);
    terminal_line(STYLE_DIM, "Branches under 1%% are left out.");
}
