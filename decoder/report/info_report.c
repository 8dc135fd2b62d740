#include "decoder/report/info_report.h"

#include <inttypes.h>
#include <string.h>

#include "decoder/base/compare.h"
#include "decoder/base/table.h"
#include "decoder/report/caveats.h"
#include "decoder/report/running_report.h"

enum {
    TREE_MOST_LEVELS = 16 /* deeper processes are drawn at this level */
};

struct short_text info_ending(const struct process *process)
{
    struct short_text ending;
    const char *signal = process->ended == ENDED_SIGNAL ? sigabbrev_np(process->status) : NULL;
    if (signal)
        snprintf(ending.text, sizeof ending.text, "SIG%s", signal);
    else if (process->ended == ENDED_EXIT || process->ended == ENDED_SIGNAL)
        snprintf(ending.text, sizeof ending.text, "%s %d", process_ending_name(process->ended),
                 process->status);
    else
        snprintf(ending.text, sizeof ending.text, "%s", process_ending_name(process->ended));
    return ending;
}

static void print_heading(const struct inventory *inventory)
{
    const struct recording *recording = inventory->recording;
    const struct holdings *total = &inventory->total;
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned content = 1; content & CONTENT_ALL; content <<= 1) {
        if (recording->contents & content)
            g_string_append_printf(line, "%s%s", line->len ? ", " : "", recording_content_name(content));
    }
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_local((gint64)(recording->start_wall_ns / 1000000000));
    g_autofree char *date = recording->start_wall_ns && start ? g_date_time_format(start, "%F %T") : NULL;
    if (date)
        g_string_append_printf(line, "; started %s", date);
    if (recording->has_times)
        g_string_append_printf(line, "; %s", units_duration((double)recording->duration_ns).text);
    if (recording->processes->len > 0 && recording_process(recording, 0)->processor)
        g_string_append_printf(line, "; on %s", recording_process(recording, 0)->processor);
    terminal_print(STYLE_HEADING, "%s: ", recording->name);
    terminal_line(STYLE_PLAIN, "%s", line->str);
    terminal_paragraph(
        STYLE_PLAIN, "%s heap, %s call and %s custom events in %s block%s, %s",
        units_count((double)total->heap_events).text, units_count((double)total->call_events).text,
        units_count((double)total->custom_events).text, units_count((double)total->blocks).text,
        units_plural((double)total->blocks), units_size((double)total->stored_bytes).text);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (recording->settings.text[setting])
            terminal_paragraph(STYLE_PLAIN, "--%s %s", setting_flag(setting),
                               recording->settings.text[setting]);
}

static void add_holdings_columns(struct table *table)
{
    table_add_column(table, "events", COLUMN_NUMBER);
    table_add_column(table, "blocks", COLUMN_NUMBER);
    table_add_column(table, "size", COLUMN_NUMBER);
}

static void add_holdings_cells(struct table *table, const struct holdings *holdings)
{
    table_add_cell(table, STYLE_PLAIN, "%s", units_count((double)holdings_events(holdings)).text);
    table_add_cell(table, STYLE_PLAIN, "%s", units_count((double)holdings->blocks).text);
    table_add_cell(table, STYLE_PLAIN, "%s", units_size((double)holdings->stored_bytes).text);
}

void info_json_ending(struct json *json, const struct process *process)
{
    json_string(json, "ended", process_ending_name(process->ended));
    if (process->ended == ENDED_EXIT)
        json_signed(json, "exit_status", process->status);
    else
        json_null(json, "exit_status");
    json_unsigned_or_null(json, "signal", process->ended == ENDED_SIGNAL ? (uint64_t)process->status : 0);
    json_bool(json, "began_late", process->began_late);
    json_unsigned_or_null(json, "earlier_ns", process->earlier_ns);
    json_unsigned_or_null(json, "earlier_bytes", process->earlier_bytes);
}

struct family_links {
    uint32_t first_child, next_sibling;
    unsigned level;
};

/* Indexed by process. Those without a parent are siblings, and the first of them is process 0. */
static struct family_links *link_tree(const struct recording *recording)
{
    uint32_t count = recording->processes->len, first_root = NO_PROCESS;
    struct family_links *links = g_new(struct family_links, count + 1);
    for (uint32_t index = 0; index < count; index++) {
        uint32_t parent = recording_process(recording, index)->parent;
        links[index] =
            (struct family_links){NO_PROCESS, NO_PROCESS, parent < index ? links[parent].level + 1 : 0};
    }
    for (uint32_t index = count; index-- > 0;) {
        uint32_t parent = recording_process(recording, index)->parent;
        uint32_t *first = parent < index ? &links[parent].first_child : &first_root;
        links[index].next_sibling = *first;
        *first = index;
    }
    return links;
}

static uint32_t next_in_tree(const struct recording *recording, const struct family_links *links,
                             uint32_t index)
{
    if (links[index].first_child != NO_PROCESS)
        return links[index].first_child;
    while (links[index].next_sibling == NO_PROCESS && links[index].level > 0)
        index = recording_process(recording, index)->parent;
    return links[index].next_sibling;
}

static char *draw_branches(const struct recording *recording, const struct family_links *links,
                           uint32_t index)
{
    GString *branches = g_string_new(NULL);
    for (unsigned drawn = 0; links[index].level > 0 && drawn < TREE_MOST_LEVELS; drawn++) {
        bool goes_on = links[index].next_sibling != NO_PROCESS;
        g_string_prepend(branches, drawn == 0 ? (goes_on ? "├ " : "└ ") : (goes_on ? "│ " : "  "));
        index = recording_process(recording, index)->parent;
    }
    return g_string_free(branches, false);
}

static enum style ending_style(const struct process *process)
{
    if (process->ended == ENDED_SIGNAL)
        return STYLE_BAD;
    return process->ended == ENDED_EXIT && process->status != 0 ? STYLE_WARNING : STYLE_PLAIN;
}

static void print_processes(const struct inventory *inventory, size_t limit)
{
    const struct recording *recording = inventory->recording;
    g_autofree struct family_links *links = link_tree(recording);
    struct table *table = table_new();
    table_add_column(table, "pid", COLUMN_NUMBER);
    table_add_column(table, "ended", COLUMN_NUMBER);
    table_add_column(table, "start", COLUMN_NUMBER);
    table_add_column(table, "ran", COLUMN_NUMBER);
    add_holdings_columns(table);
    table_add_column(table, "command", COLUMN_TEXT);
    size_t shown = 0;
    for (uint32_t index = 0; index != NO_PROCESS && shown++ < limit;
         index = next_in_tree(recording, links, index)) {
        const struct process *process = recording_process(recording, index);
        g_autofree char *branches = draw_branches(recording, links, index);
        table_add_cell(table, STYLE_PLAIN, "%" PRIu32, process->pid);
        table_add_cell(table, ending_style(process), "%s", info_ending(process).text);
        uint64_t times[] = {process->start_time, process->end_time - process->start_time};
        for (size_t at = 0; at < G_N_ELEMENTS(times); at++)
            table_add_cell(table, STYLE_PLAIN, "%s",
                           recording->has_times ? units_duration((double)times[at]).text : "-");
        add_holdings_cells(table, &inventory->processes[index]);
        table_add_cell(table, STYLE_POSITION, "%s%s", branches, process->command ? process->command : "");
    }
    terminal_newline();
    table_print(table);
    caveats_print_left_out(recording->processes->len, limit, "row", "");
}

static int compare_busiest_first(const void *a, const void *b, void *threads)
{
    uint64_t first = holdings_events((struct holdings *)threads + *(const uint32_t *)a);
    uint64_t second = holdings_events((struct holdings *)threads + *(const uint32_t *)b);
    return COMPARE(second, first);
}

static void print_threads(const struct inventory *inventory, size_t limit)
{
    const struct recording *recording = inventory->recording;
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = 0; index < recording->threads->len; index++)
        g_array_append_val(order, index);
    if (order->len > limit)
        g_array_sort_with_data(order, compare_busiest_first, inventory->threads);
    struct table *table = table_new();
    table_add_column(table, "pid", COLUMN_NUMBER);
    table_add_column(table, "thread", COLUMN_NUMBER);
    add_holdings_columns(table);
    table_add_column(table, "name", COLUMN_TEXT);
    for (size_t at = 0; at < MIN(limit, order->len); at++) {
        uint32_t index = g_array_index(order, uint32_t, at);
        const struct thread *thread = recording_thread(recording, index);
        table_add_cell(table, STYLE_PLAIN, "%" PRIu32, recording_process(recording, thread->process)->pid);
        table_add_cell(table, STYLE_PLAIN, "%" PRIu32, thread->tid);
        add_holdings_cells(table, &inventory->threads[index]);
        table_add_cell(table, STYLE_PLAIN, "%s", thread->name ? thread->name : "");
    }
    terminal_newline();
    table_print(table);
    caveats_print_left_out(order->len, limit, "thread", "");
}

static void print_marks(const struct recording *recording, size_t limit)
{
    struct table *table = table_new();
    table_add_column(table, "at", COLUMN_NUMBER);
    table_add_column(table, "mark", COLUMN_TEXT);
    for (size_t index = 0; index < MIN(limit, recording->marks->len); index++) {
        const struct mark *mark = &g_array_index(recording->marks, struct mark, index);
        table_add_cell(table, STYLE_PLAIN, "%s", units_duration((double)mark->time).text);
        table_add_cell(table, STYLE_PLAIN, "%s", mark->name);
    }
    terminal_newline();
    table_print(table);
    caveats_print_left_out(recording->marks->len, limit, "mark", "");
}

void info_print(const struct inventory *inventory, const struct running_processes *running, size_t limit)
{
    const struct recording *recording = inventory->recording;
    print_heading(inventory);
    if (running)
        terminal_newline();
    running_print(running, limit);
    if (recording->processes->len > 0) {
        print_processes(inventory, limit);
        print_threads(inventory, limit);
    }
    if (recording->marks->len > 0)
        print_marks(recording, limit);
    caveats_print(&recording->problems);
}

static void holdings_json(struct json *json, const struct holdings *holdings)
{
    json_unsigned(json, "blocks", holdings->blocks);
    json_unsigned(json, "stored_bytes", holdings->stored_bytes);
    json_begin_object(json, "events");
    json_unsigned(json, "heap", holdings->heap_events);
    json_unsigned(json, "calls", holdings->call_events);
    json_unsigned(json, "custom", holdings->custom_events);
    json_end_object(json);
}

static void process_json(struct json *json, const struct inventory *inventory, uint32_t index,
                         const GSList *threads)
{
    const struct process *process = recording_process(inventory->recording, index);
    json_begin_object(json, NULL);
    json_unsigned(json, "pid", process->pid);
    json_unsigned_or_null(json, "parent", process->parent_pid);
    json_string(json, "command", process->command);
    json_string(json, "processor", process->processor);
    json_begin_array(json, "threads");
    for (; threads; threads = threads->next)
        json_unsigned(json, NULL, ((const struct thread *)threads->data)->tid);
    json_end_array(json);
    info_json_ending(json, process);
    json_unsigned(json, "start_ns", process->start_time);
    json_unsigned(json, "end_ns", process->end_time);
    json_unsigned_or_null(json, "events_from_ns", process->events_from);
    json_unsigned_or_null(json, "sample_interval", process->sample_interval);
    holdings_json(json, &inventory->processes[index]);
    json_end_object(json);
}

static void processes_json(struct json *json, const struct inventory *inventory, size_t limit)
{
    const struct recording *recording = inventory->recording;
    g_autofree GSList **threads = g_new0(GSList *, recording->processes->len + 1);
    for (uint32_t index = recording->threads->len; index-- > 0;) {
        const struct thread *thread = recording_thread(recording, index);
        threads[thread->process] = g_slist_prepend(threads[thread->process], (void *)thread);
    }
    json_begin_array(json, "processes");
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        if (index < limit)
            process_json(json, inventory, index, threads[index]);
        g_slist_free(threads[index]);
    }
    json_end_array(json);
}

static void threads_json(struct json *json, const struct inventory *inventory, size_t limit)
{
    const struct recording *recording = inventory->recording;
    json_begin_array(json, "threads");
    for (uint32_t index = 0; index < MIN(recording->threads->len, limit); index++) {
        const struct thread *thread = recording_thread(recording, index);
        json_begin_object(json, NULL);
        json_unsigned(json, "pid", recording_process(recording, thread->process)->pid);
        json_unsigned(json, "tid", thread->tid);
        json_string(json, "name", thread->name);
        holdings_json(json, &inventory->threads[index]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void marks_json(struct json *json, const GArray *marks)
{
    json_begin_array(json, "marks");
    for (unsigned index = 0; index < marks->len; index++) {
        json_begin_object(json, NULL);
        json_string(json, "name", g_array_index(marks, struct mark, index).name);
        json_unsigned(json, "time_ns", g_array_index(marks, struct mark, index).time);
        json_end_object(json);
    }
    json_end_array(json);
}

void info_print_json(const struct inventory *inventory, const struct running_processes *running, size_t limit)
{
    const struct recording *recording = inventory->recording;
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    caveats_json(&json, &recording->problems);
    json_begin_array(&json, "recorded");
    for (unsigned content = 1; content & CONTENT_ALL; content <<= 1) {
        if (recording->contents & content)
            json_string(&json, NULL, recording_content_name(content));
    }
    json_end_array(&json);
    json_string(&json, "functions", recording->settings.text[SETTING_FUNCTIONS]);
    json_unsigned_or_null(&json, "min_time_ns", recording->settings.min_time_ns);
    json_string(&json, "arguments", recording->settings.text[SETTING_ARGUMENTS]);
    json_string(&json, "strings", recording->settings.text[SETTING_STRINGS]);
    json_string(&json, "keep_slowest", recording->settings.text[SETTING_KEEP_SLOWEST]);
    json_unsigned_or_null(&json, "start_wall_ns", recording->start_wall_ns);
    json_unsigned_or_null(&json, "duration_ns", recording->has_times ? recording->duration_ns : 0);
    holdings_json(&json, &inventory->total);
    running_json(&json, running);
    processes_json(&json, inventory, limit);
    threads_json(&json, inventory, limit);
    marks_json(&json, recording->marks);
    json_end_object(&json);
}

void verify_print(const struct inventory *inventory)
{
    const struct recording *recording = inventory->recording;
    const struct holdings *total = &inventory->total;
    uint64_t events = holdings_events(total);
    terminal_print(recording->damaged ? STYLE_BAD : STYLE_GOOD, "%s: %s", recording->name,
                   recording->damaged ? "damaged" : "intact");
    terminal_line(STYLE_PLAIN, "; read %s block%s with %s event%s", units_count((double)total->blocks).text,
                  units_plural((double)total->blocks), units_count((double)events).text,
                  units_plural((double)events));
    if (total->unchecked_blocks > 0)
        terminal_paragraph(
            STYLE_PLAIN, "%s block%s of counters unchecked: counters get their checksum at an orderly exit",
            units_count((double)total->unchecked_blocks).text, units_plural((double)total->unchecked_blocks));
    caveats_print(&recording->problems);
}

void verify_print_json(const struct inventory *inventory)
{
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    caveats_json(&json, &inventory->recording->problems);
    json_bool(&json, "damaged", inventory->recording->damaged);
    json_unsigned(&json, "unchecked_blocks", inventory->total.unchecked_blocks);
    holdings_json(&json, &inventory->total);
    json_end_object(&json);
}
