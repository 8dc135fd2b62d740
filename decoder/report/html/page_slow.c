#include "decoder/base/units.h"
#include "decoder/report/calls/calls_waits.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/slowest_words.h"
#include "decoder/report/calls/wait_words.h"
#include "decoder/report/html/page_data.h"

enum { MAIN_CAUSES = 7, MAX_CALLS = 200 };

/* Writes what has been appended to the text, and empties it. */
static void flush_text(struct json *json, const char *key, GString *text)
{
    json_string(json, key, text->str);
    g_string_truncate(text, 0);
}

static void write_thread(struct page *page, uint32_t thread)
{
    const struct recording *recording = page->scope->profiles.recording;
    calls_json_thread(&page->json, recording, thread);
    json_string(&page->json, "threadName", recording_thread(recording, thread)->name);
}

static void write_holder(struct page *page, const struct call_wait *wait)
{
    const struct lock_holder *holder = &wait->holder;
    g_autoptr(GString) text = g_string_new(NULL);
    wait_append_holder(text, wait, page->frames.current);
    json_begin_object(&page->json, "holder");
    json_string(&page->json, "text", text->str);
    json_unsigned(&page->json, "tid", holder->tid);
    json_string(&page->json, "threadName", holder->thread_name);
    json_unsigned(&page->json, "start", holder->until - MIN(holder->held_ns, holder->until));
    json_unsigned(&page->json, "end", holder->until);
    page_write_frame(page, "frame", holder->function);
    json_end_object(&page->json);
}

static void write_wait(struct page *page, const char *key, const struct call_wait *wait)
{
    struct json *json = &page->json;
    g_autoptr(GString) text = g_string_new(NULL);
    wait_append_state(text, wait, page->frames.current);
    json_begin_object(json, key);
    json_string(json, "text", text->str);
    json_unsigned(json, "start", wait->start);
    json_unsigned(json, "end", wait->end);
    json_unsigned(json, "duration", wait->ns);
    if (wait->lock)
        write_holder(page, wait);
    json_end_object(json);
}

static const struct frame *frame_of_part(const struct call_slowest *slowest, const struct call_part *part)
{
    return part->wait ? wait_lock_site(part->wait, slowest->profile->symbols)
                      : slowest_frame(slowest, part->function);
}

static void write_parts(struct page *page, const struct call_slowest *slowest, const struct slow_call *call)
{
    struct json *json = &page->json;
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_array(json, "parts");
    for (guint index = 0; index < call->parts->len; index++) {
        const struct call_part *part = &g_array_index(call->parts, struct call_part, index);
        json_begin_object(json, NULL);
        json_unsigned(json, "depth", part->depth);
        slowest_append_part(text, slowest, part);
        flush_text(json, "text", text);
        page_write_frame(page, "frame", frame_of_part(slowest, part));
        json_unsigned(json, "duration", part->figures.total_ns);
        json_unsigned(json, "calls", part->figures.calls);
        json_unsigned(json, "allocations", part->figures.allocations);
        if (part->median.calls)
            json_unsigned(json, "median", part->median.total_ns);
        if (part->wait)
            write_wait(page, "wait", part->wait);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_call(struct page *page, const struct call_slowest *slowest, const struct slow_call *call)
{
    struct json *json = &page->json;
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_object(json, NULL);
    write_thread(page, call->thread);
    json_unsigned(json, "start", call->start);
    json_unsigned(json, "duration", slow_call_whole(call)->figures.total_ns);
    json_string(json, "ended", call->ending == CALL_RETURNED ? NULL : calls_ending_words(call->ending));
    slowest_append_call(text, slowest, slow_call_whole(call));
    flush_text(json, "text", text);
    if (call->is_slow)
        slowest_append_cause(text, slowest, &call->cause, false);
    flush_text(json, "cause", text);
    write_parts(page, slowest, call);
    json_end_object(json);
}

static void write_causes(struct page *page, const struct call_slowest *slowest, const GPtrArray *causes,
                         GPtrArray *calls)
{
    struct json *json = &page->json;
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_array(json, "causes");
    for (guint rank = 0; rank < causes->len; rank++) {
        const struct cause_group *group = causes->pdata[rank];
        g_autofree char *evidence = slowest_evidence(slowest, group);
        guint call = calls->len;
        if (!g_ptr_array_find(calls, group->slowest, &call))
            g_ptr_array_add(calls, group->slowest);
        json_begin_object(json, NULL);
        slowest_append_cause(text, slowest, &group->slowest->cause, true);
        flush_text(json, "text", text);
        json_string(json, "evidence", evidence);
        json_unsigned(json, "calls", group->calls);
        json_unsigned(json, "lost", group->lost_ns);
        json_unsigned(json, "slowest", call);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_slowest(struct page *page, const struct page_slowest *entry)
{
    const struct call_slowest *slowest = entry->result;
    struct json *json = &page->json;
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_object(json, NULL);
    page_write_name(
        json, "name",
        slowest->functions->len > 1
            ? entry->wanted
            : slowest_name(slowest, g_array_index(slowest->functions, struct slowest_function, 0).function));
    slowest_append_function(text, slowest, &g_array_index(slowest->functions, struct slowest_function, 0));
    flush_text(json, "summary", text);
    json_unsigned(json, "functions", slowest->functions->len);

    /* The result also has the slowest call of every lesser cause, of which there can be thousands. */
    g_autoptr(GPtrArray) calls = g_ptr_array_new(), causes = call_slowest_main_causes(slowest, MAIN_CAUSES);
    for (guint rank = 0; rank < MIN(slowest->calls->len, MIN(MAX_CALLS, page->limits.rows / 10)); rank++)
        g_ptr_array_add(calls, slowest->calls->pdata[rank]);
    write_causes(page, slowest, causes, calls);
    json_unsigned(json, "lesserCauses", slowest->causes->len - causes->len);
    json_begin_array(json, "calls");
    for (guint rank = 0; rank < calls->len; rank++)
        write_call(page, slowest, calls->pdata[rank]);
    json_end_array(json);
    json_end_object(json);
}

static void write_waits(struct page *page, const char *key, const struct call_waits *waits, size_t first,
                        size_t count)
{
    struct json *json = &page->json;
    g_autoptr(GString) text = g_string_new(NULL);
    size_t limit = page->limits.rows / 10;
    json_begin_array(json, key);
    for (size_t index = first; index < first + MIN(count, limit); index++) {
        const struct wait_row *row = &g_array_index(waits->rows, struct wait_row, index);
        json_begin_object(json, NULL);
        json_string(json, "kind", wait_kind_name(row->longest.kind));
        json_bool(json, "guessed", row->longest.is_guessed);
        calls_append_waited_for(text, row, page->frames.current);
        flush_text(json, "what", text);
        page_write_frame(page, "frame", row->longest.kind == WAIT_PROCESSOR ? NULL : row->caller);
        json_unsigned(json, "waits", row->waits);
        json_unsigned(json, "total", row->total_ns);
        write_wait(page, "longest", &row->longest);
        json_end_object(json);
    }
    json_end_array(json);
    if (count > limit)
        page_note_pruned(page, "The table of %s waits has the first %s of %s rows.", key,
                         units_count((double)limit).text, units_count((double)count).text);
}

static void write_outlier(struct page *page)
{
    const struct call_outlier *outlier = &page->scope->profiles.outlier;
    const GArray *groups = page->scope->slowest;
    struct json *json = &page->json;
    if (!outlier->function)
        return;
    json_begin_object(json, "outlier");
    page_write_frame(page, "frame", outlier->function->definition);
    json_unsigned(json, "slowest", outlier->slowest_ns);
    json_unsigned(json, "median", outlier->median_ns);
    json_bool(json, "isMedianBelow", call_function_is_below(outlier->function, outlier->function->median_ns));
    json_unsigned(json, "calls", outlier->function->figures.calls);
    json_unsigned(json, "slowCalls", outlier->slow_calls);
    json_unsigned(json, "lost", outlier->lost_ns);
    for (guint index = 0; index < groups->len; index++)
        if (strcmp(g_array_index(groups, struct page_slowest, index).wanted,
                   outlier->function->definition->function) == 0)
            json_unsigned(json, "group", index);
    json_end_object(json);
}

void page_write_slow(struct page *page)
{
    const struct page_scope *scope = page->scope;
    struct json *json = &page->json;
    if (scope->slowest->len == 0 && !scope->waits) {
        json_null(json, "slow");
        return;
    }
    json_begin_object(json, "slow");
    write_outlier(page);
    json_bool(json, "canRecordMore", recording_could_have_copies(scope->profiles.recording));
    json_begin_array(json, "groups");
    for (guint index = 0; index < scope->slowest->len; index++)
        write_slowest(page, &g_array_index(scope->slowest, struct page_slowest, index));
    json_end_array(json);
    if (scope->waits) {
        size_t delaying = scope->waits->delaying_count;
        json_begin_object(json, "waits");
        write_waits(page, "delaying", scope->waits, 0, delaying);
        write_waits(page, "idle", scope->waits, delaying, scope->waits->rows->len - delaying);
        json_end_object(json);
    }
    page_write_own_problems(page, &scope->slow_problems);
    json_end_object(json);
}
