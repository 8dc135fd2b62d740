#include "decoder/report/running_report.h"

#include <math.h>

#include "decoder/base/table.h"
#include "decoder/base/units.h"

static uint32_t pid_of(const struct running_processes *running, const struct running_process *process)
{
    return recording_process(running->recording, process->process)->pid;
}

static const char *processes_word(size_t count)
{
    return count == 1 ? "process" : "processes";
}

static void print_totals(const struct running_processes *running)
{
    size_t count = running->items->len;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Running now: %s %s", units_count((double)count).text, processes_word(count));
    if (running->has_heap)
        g_string_append_printf(text, ", %s%s of live heap", running->is_estimate ? "about " : "",
                               units_size(running->live_bytes).text);
    if (running_processes_are_read(running))
        g_string_append_printf(text, ", %s%s resident (PSS: shared pages count once)",
                               running->unreadable_count ? "at least " : "",
                               units_size(running->resident_bytes).text);
    terminal_paragraph(STYLE_HEADING, "%s.", text->str);
}

static void add_row(struct table *table, const struct running_processes *running, enum style style,
                    const struct running_process *process, const char *pid)
{
    table_add_cell(table, style, "%s", pid);
    if (running->has_heap)
        table_add_cell(table, style, "%s", units_size(process->live_bytes).text);
    table_add_cell(table, style, "%s", process->unreadable ? "?" : units_size(process->resident_bytes).text);
    table_add_cell(table, style == STYLE_PLAIN ? STYLE_POSITION : style, "%s", process->title);
}

static void print_table(const struct running_processes *running, size_t limit)
{
    struct table *table = table_new();
    table_add_column(table, "pid", COLUMN_NUMBER);
    if (running->has_heap)
        table_add_column(table, "live heap", COLUMN_NUMBER);
    table_add_column(table, "resident", COLUMN_NUMBER);
    table_add_column(table, "title", COLUMN_TEXT);
    struct running_process rest = {.unreadable = ""};
    for (guint index = 0; index < running->items->len; index++) {
        const struct running_process *process = running_process_at(running, index);
        if (index >= limit) {
            rest.live_bytes += process->live_bytes;
            rest.resident_bytes += process->resident_bytes;
            rest.unreadable = process->unreadable ? rest.unreadable : NULL;
            continue;
        }
        uint32_t pid = pid_of(running, process);
        g_autofree char *text = process->local_pid && process->local_pid != pid
                                    ? g_strdup_printf("%u (here %u)", pid, process->local_pid)
                                    : g_strdup_printf("%u", pid);
        add_row(table, running, STYLE_PLAIN, process, text);
    }
    if (running->items->len > limit) {
        g_autofree char *title = g_strdup_printf("%zu more", running->items->len - limit);
        rest.title = title;
        add_row(table, running, STYLE_DIM, &rest, "");
    }
    table_print(table);
}

/* One line for each reason. */
static void print_unreadable(const struct running_processes *running)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (guint index = 0; index < running->items->len; index++) {
        const struct running_process *process = running_process_at(running, index);
        if (!process->unreadable || !g_hash_table_add(told, (void *)process->unreadable))
            continue;
        size_t others = 0;
        for (guint later = index + 1; later < running->items->len; later++)
            others += running_process_at(running, later)->unreadable == process->unreadable;
        g_autofree char *more = others ? g_strdup_printf(" and %zu more", others) : g_strdup("");
        terminal_paragraph(STYLE_WARNING, "No present title or resident size for process %u%s: %s.",
                           pid_of(running, process), more, process->unreadable);
    }
}

static void print_ended(const struct running_processes *running)
{
    size_t count = running->ended_count;
    if (count == 0)
        return;
    g_autofree char *held =
        running->ended_live_bytes > 0
            ? g_strdup_printf("; the %s live at %s end went back to the system",
                              units_size(running->ended_live_bytes).text, count == 1 ? "its" : "their")
            : g_strdup("");
    terminal_paragraph(STYLE_DIM, "%s other %s %s ended%s.", units_count((double)count).text,
                       processes_word(count), count == 1 ? "has" : "have", held);
}

static bool needs_table(const struct running_processes *running)
{
    const struct running_process *first = running_process_at(running, 0);
    const struct process *recorded = recording_process(running->recording, first->process);
    return running_processes_are_tree(running) || g_strcmp0(first->title, recorded->command) != 0 ||
           (first->local_pid && first->local_pid != recorded->pid);
}

void running_print(const struct running_processes *running, size_t limit)
{
    if (!running)
        return;
    print_totals(running);
    if (needs_table(running))
        print_table(running, limit);
    print_unreadable(running);
    print_ended(running);
}

size_t running_line_count(const struct running_processes *running, size_t limit)
{
    if (!running)
        return 0;
    size_t table = needs_table(running) ? 1 + MIN(running->items->len - 1, limit) + 1 : 0;
    return 1 + table + (running->unreadable_count ? 2 : 0) + (running->ended_count > 0);
}

static void json_bytes_if(struct json *json, const char *key, bool is_known, double bytes)
{
    if (is_known)
        json_double(json, key, round(bytes));
    else
        json_null(json, key);
}

void running_json(struct json *json, const struct running_processes *running)
{
    if (!running) {
        json_null(json, "running");
        return;
    }
    json_begin_object(json, "running");
    json_bytes_if(json, "live_bytes", running->has_heap, running->live_bytes);
    json_bytes_if(json, "pss_bytes", running_processes_are_read(running), running->resident_bytes);
    json_unsigned(json, "unreadable_processes", running->unreadable_count);
    json_unsigned(json, "ended_processes", running->ended_count);
    json_bytes_if(json, "ended_live_bytes", running->has_heap, running->ended_live_bytes);
    json_begin_array(json, "processes");
    for (guint index = 0; index < running->items->len; index++) {
        const struct running_process *process = running_process_at(running, index);
        json_begin_object(json, NULL);
        json_unsigned(json, "pid", pid_of(running, process));
        json_unsigned_or_null(json, "local_pid", process->local_pid);
        json_string(json, "title", process->title);
        json_bytes_if(json, "live_bytes", running->has_heap, process->live_bytes);
        json_bytes_if(json, "pss_bytes", !process->unreadable, process->resident_bytes);
        json_string(json, "why_unreadable", process->unreadable);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
