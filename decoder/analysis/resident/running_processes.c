#include "decoder/analysis/resident/running_processes.h"

#include <unistd.h>

#include "decoder/base/compare.h"
#include "decoder/read/memory/process_finder.h"
#include "decoder/read/memory/process_memory.h"

static void running_process_clear(void *pointer)
{
    struct running_process *process = pointer;
    g_free(process->title);
    memory_map_free(process->map);
}

static struct running_process look_at(struct process_finder *finder, const struct recording *recording,
                                      uint32_t index, bool in_detail)
{
    const struct process *recorded = recording_process(recording, index);
    struct found_process found;
    struct running_process process = {.process = index,
                                      .unreadable = process_finder_find(finder, recorded, &found)};
    if (!process.unreadable) {
        process.local_pid = found.pid;
        process.title = process_memory_title(found.directory);
        process.map = process_memory_map(found.directory, in_detail);
        close(found.directory);
        if (process.map)
            process.resident_bytes = (double)memory_map_resident_bytes(process.map);
        else
            process.unreadable = "it has just ended";
    }
    if (!process.title)
        process.title = g_strdup(recorded->command ? recorded->command : "");
    return process;
}

struct running_processes *running_processes_find(const struct recording *recording, bool in_detail)
{
    struct running_processes *running = g_new0(struct running_processes, 1);
    running->recording = recording;
    running->items = g_array_new(false, false, sizeof(struct running_process));
    g_array_set_clear_func(running->items, running_process_clear);
    struct process_finder finder = {0};
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        if (!recording_counts_process(recording, index))
            continue;
        enum process_ending ended = recording_process(recording, index)->ended;
        running->ended_count += !process_outlives_recording(ended) && ended != ENDED_EXEC;
        if (ended != ENDED_RUNNING)
            continue;
        struct running_process process = look_at(&finder, recording, index, in_detail);
        running->unreadable_count += process.unreadable != NULL;
        running->resident_bytes += process.resident_bytes;
        g_array_append_val(running->items, process);
    }
    process_finder_deinit(&finder);
    running_processes_rank(running);
    if (running->items->len == 0)
        g_clear_pointer(&running, running_processes_free);
    return running;
}

void running_processes_free(struct running_processes *running)
{
    if (!running)
        return;
    g_array_unref(running->items);
    g_free(running);
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct running_process *a = left, *b = right;
    if (a->live_bytes != b->live_bytes)
        return a->live_bytes < b->live_bytes ? 1 : -1;
    return COMPARE(b->resident_bytes, a->resident_bytes);
}

void running_processes_rank(struct running_processes *running)
{
    g_array_sort(running->items, compare_largest_first);
}

struct running_process *running_processes_get(const struct running_processes *running, uint32_t process)
{
    if (!running || recording_process(running->recording, process)->ended != ENDED_RUNNING)
        return NULL;
    for (guint index = 0; index < running->items->len; index++)
        if (running_process_at(running, index)->process == process)
            return running_process_at(running, index);
    return NULL;
}
