#include <math.h>

#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/html/page_data.h"

enum { MAX_PROCESSES = 500, MAX_COMMAND_BYTES = 1000 };

static void write_memory(struct page *page, uint32_t index)
{
    const struct heap_profile *whole = page_contents_whole(page->contents)->heap.profile;
    if (!whole)
        return;
    struct heap_process own = {whole->totals.peak_bytes, whole->totals.live_bytes,
                               whole->largest_process_bytes, 0};
    if (page->contents->by_process)
        own = *heap_profile_process(page->contents->by_process, index);
    json_double(&page->json, "peak", round(own.peak_bytes));
    json_double(&page->json, "live", round(own.live_bytes));
    if (own.resident_bytes > 0)
        json_double(&page->json, "resident", own.resident_bytes);
}

static void write_process(struct page *page, const struct recording *recording, uint32_t index)
{
    struct json *json = &page->json;
    const struct process *process = recording_process(recording, index);
    const char *command = process->command ? process->command : "";
    g_autofree char *cut = strlen(command) > MAX_COMMAND_BYTES
                               ? g_strdup_printf("%.*s\u2026", MAX_COMMAND_BYTES, command)
                               : NULL;
    json_begin_object(json, NULL);
    json_unsigned(json, "index", index);
    json_unsigned(json, "pid", process->pid);
    json_string(json, "command", cut ? cut : command);
    json_string(json, "ended", process_ending_name(process->ended));
    json_signed(json, "status", process->status);
    json_unsigned(json, "start", process->start_time);
    json_unsigned(json, "end", process->end_time);
    write_memory(page, index);
    json_end_object(json);
}

static bool has_scope(const struct page_contents *contents, uint32_t process)
{
    for (guint index = 0; index < contents->scopes->len; index++)
        if (((const struct page_scope *)contents->scopes->pdata[index])->choice.process == process)
            return true;
    return false;
}

/* The first is always there, as it names the run. */
static void write_processes(struct page *page, const struct recording *recording)
{
    const GArray *ranked = page->contents->ranked_processes;
    json_begin_array(&page->json, "processes");
    for (guint rank = 0; rank < ranked->len; rank++) {
        uint32_t index = g_array_index(ranked, uint32_t, rank);
        if (rank < MAX_PROCESSES || index == 0 || has_scope(page->contents, index))
            write_process(page, recording, index);
    }
    json_end_array(&page->json);
    if (ranked->len > MAX_PROCESSES)
        page_note_pruned(page, "The largest %d of %s processes are listed; the figures cover all.",
                         MAX_PROCESSES, units_count(ranked->len).text);
}

static void write_facts(struct json *json, const struct recording *recording)
{
    json_string(json, "name", recording->name);
    json_unsigned(json, "recordings", recording->sources->len);
    json_unsigned(json, "startedMs", recording->start_wall_ns / 1000000);
    json_unsigned(json, "duration", recording->duration_ns);
    json_bool(json, "hasTimes", recording->has_times);
    json_unsigned(json, "threadCount", recording->threads->len);
    json_unsigned(json, "processCount", recording->processes->len);
    caveats_json(json, &recording->problems);
}

void page_write_runs(struct page *page)
{
    const struct recording *recording = page_contents_whole(page->contents)->recording;
    json_begin_object(&page->json, "run");
    write_facts(&page->json, recording);
    json_unsigned(&page->json, "minTime", recording->settings.min_time_ns);
    write_processes(page, recording);
    json_end_object(&page->json);
    if (!page->contents->baseline)
        return;
    json_begin_object(&page->json, "baseline");
    write_facts(&page->json, page->contents->baseline->recording);
    json_end_object(&page->json);
}
