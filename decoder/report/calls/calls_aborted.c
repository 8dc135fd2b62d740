/* The calls that never returned, and where each thread was when its process died. */
#include "decoder/base/compare.h"
#include "decoder/base/units.h"
#include "decoder/report/calls/calls_report.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/caveats.h"

enum { SHOWN_THREADS = 4, SHOWN_OPEN_CALLS = 8, SHOWN_RECENT_CALLS = 4, SHOWN_REASONS = 20 };

static void print_reasons(const struct call_profile *profile)
{
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, CALL_ORDER_ABORTED);
    struct table *table = table_new();
    table_add_column(table, "aborted", COLUMN_NUMBER);
    table_add_column(table, "of calls", COLUMN_NUMBER);
    table_add_column(table, "reason", COLUMN_TEXT);
    calls_add_function_columns(table, "function");
    for (size_t rank = 0; rank < MIN(ranked->len, MAX(SHOWN_REASONS, profile->aborted->len)); rank++) {
        const struct call_function *function = g_ptr_array_index(ranked, rank);
        for (enum call_ending ending = 0; ending < CALL_ENDING_COUNT; ending++) {
            if (!call_ending_is_abort(ending) || !function->endings[ending])
                continue;
            calls_add_count_cell(table, STYLE_WARNING, function->endings[ending]);
            calls_add_count_cell(table, STYLE_PLAIN, function->figures.calls);
            table_add_cell(table, STYLE_PLAIN, "%s", calls_ending_words(ending));
            calls_add_function_cells(table, profile, call_profile_index(profile, function), "");
        }
    }
    table_print(table);
}

static void print_single_calls(const struct call_profile *profile)
{
    struct table *table = table_new();
    table_add_column(table, "entered", COLUMN_NUMBER);
    table_add_column(table, "lasted", COLUMN_NUMBER);
    table_add_column(table, "thread", COLUMN_NUMBER);
    table_add_column(table, "reason", COLUMN_TEXT);
    calls_add_function_columns(table, "function");
    for (size_t index = 0; index < profile->aborted->len; index++) {
        const struct aborted_call *aborted = &g_array_index(profile->aborted, struct aborted_call, index);
        calls_add_duration_cell(table, aborted->call.start);
        calls_add_duration_cell(table, aborted->call.duration_ns);
        table_add_cell(table, STYLE_PLAIN, "%u", recording_thread(profile->recording, aborted->thread)->tid);
        table_add_cell(table, STYLE_PLAIN, "%s", calls_ending_words(aborted->ending));
        calls_add_function_cells(table, profile, aborted->call.function, "");
    }
    table_print(table);
}

void calls_print_aborted(const struct call_profile *profile)
{
    const struct call_figures *totals = &profile->totals;
    terminal_line(STYLE_HEADING, "%s of %s call%s never returned", units_count((double)totals->aborted).text,
                  units_count((double)totals->calls).text, units_plural((double)totals->calls));
    if (totals->aborted == 0)
        return;
    print_reasons(profile);
    if (profile->aborted->len == 0)
        return;
    terminal_newline();
    print_single_calls(profile);
    caveats_print_left_out(totals->aborted, profile->aborted->len, "call", "");
}

static void json_moment(struct json *json, const struct call_profile *profile,
                        const struct call_moment *moment)
{
    calls_json_function(json, profile, moment->function);
    json_unsigned(json, "start_ns", moment->start);
    json_unsigned(json, "duration_ns", moment->duration_ns);
}

void calls_json_aborted(struct json *json, const struct call_profile *profile)
{
    json_begin_array(json, "aborted_calls");
    for (size_t index = 0; index < profile->aborted->len; index++) {
        const struct aborted_call *aborted = &g_array_index(profile->aborted, struct aborted_call, index);
        json_begin_object(json, NULL);
        json_moment(json, profile, &aborted->call);
        calls_json_thread(json, profile->recording, aborted->thread);
        json_string(json, "reason", call_ending_name(aborted->ending));
        json_end_object(json);
    }
    json_end_array(json);
}

static uint64_t last_activity(const struct call_thread *thread)
{
    const GArray *open = thread->open_calls;
    uint64_t time = open->len ? g_array_index(open, struct call_moment, open->len - 1).start : 0;
    const struct call_moment *last = thread->recent_count ? &thread->recent[thread->recent_count - 1] : NULL;
    return last ? MAX(time, last->start + last->duration_ns) : time;
}

static gint compare_latest_first(gconstpointer a, gconstpointer b)
{
    uint64_t first = last_activity(*(const struct call_thread *const *)a);
    uint64_t second = last_activity(*(const struct call_thread *const *)b);
    return COMPARE(second, first);
}

/* The thread that crashed is not known, but is likely to be among the last that were active. */
static GPtrArray *threads_that_died(const struct call_profile *profile)
{
    GPtrArray *threads = g_ptr_array_new();
    for (size_t index = 0; index < profile->threads->len; index++) {
        struct call_thread *thread = &g_array_index(profile->threads, struct call_thread, index);
        if (thread->ending == CALL_SIGNAL || thread->ending == CALL_PROCESS_DEATH)
            g_ptr_array_add(threads, thread);
    }
    g_ptr_array_sort(threads, compare_latest_first);
    return threads;
}

/* The newest first. */
static void add_moments(struct table *table, const struct call_profile *profile, const char *label,
                        const struct call_moment *moments, size_t count, size_t limit)
{
    for (size_t shown = 0; shown < MIN(count, limit); shown++) {
        const struct call_moment *moment = &moments[count - 1 - shown];
        table_add_cell(table, STYLE_DIM, "  %s", shown ? "" : label);
        calls_add_duration_cell(table, moment->duration_ns);
        calls_add_function_cells(table, profile, moment->function, "");
    }
}

static void print_death(const struct call_profile *profile, const struct call_thread *died)
{
    const struct thread *thread = recording_thread(profile->recording, died->thread);
    const GArray *open = died->open_calls;
    terminal_print(STYLE_HEADING, "Thread %u", thread->tid);
    if (thread->name)
        terminal_print(STYLE_HEADING, " (%s)", thread->name);
    terminal_line(STYLE_HEADING, " had %s open call%s when process %u died", units_count(open->len).text,
                  units_plural(open->len), recording_process(profile->recording, thread->process)->pid);
    struct table *table = table_new();
    table_add_column(table, "", COLUMN_TEXT);
    table_add_column(table, "", COLUMN_NUMBER);
    table_add_column(table, "", COLUMN_TEXT);
    table_add_column(table, "", COLUMN_PATH);
    add_moments(table, profile, "open", (const struct call_moment *)open->data, open->len, SHOWN_OPEN_CALLS);
    add_moments(table, profile, "last ended", died->recent, died->recent_count, SHOWN_RECENT_CALLS);
    table_print(table);
}

void calls_print_deaths(const struct call_profile *profile)
{
    g_autoptr(GPtrArray) threads = threads_that_died(profile);
    for (size_t index = 0; index < MIN(threads->len, SHOWN_THREADS); index++)
        print_death(profile, g_ptr_array_index(threads, index));
    if (threads->len > SHOWN_THREADS)
        terminal_line(STYLE_DIM, "%u more thread%s: see --json, or calls --aborted --thread TID",
                      threads->len - SHOWN_THREADS, units_plural(threads->len - SHOWN_THREADS));
}

static void json_moments(struct json *json, const char *key, const struct call_profile *profile,
                         const struct call_moment *moments, size_t count)
{
    json_begin_array(json, key);
    while (count-- > 0) {
        json_begin_object(json, NULL);
        json_moment(json, profile, &moments[count]);
        json_end_object(json);
    }
    json_end_array(json);
}

void calls_json_deaths(struct json *json, const struct call_profile *profile)
{
    g_autoptr(GPtrArray) threads = threads_that_died(profile);
    json_begin_array(json, "threads");
    for (size_t index = 0; index < threads->len; index++) {
        const struct call_thread *died = g_ptr_array_index(threads, index);
        json_begin_object(json, NULL);
        calls_json_thread(json, profile->recording, died->thread);
        json_string(json, "name", recording_thread(profile->recording, died->thread)->name);
        json_moments(json, "open_calls", profile, (const struct call_moment *)died->open_calls->data,
                     died->open_calls->len);
        json_moments(json, "last_calls", profile, died->recent, died->recent_count);
        json_end_object(json);
    }
    json_end_array(json);
}
