#include "decoder/analysis/combined/scopes.h"

#include "decoder/base/compare.h"

/* Of records: what may be read again, beyond one more reading of each process. It is some seconds' worth, and
 * the views of calls read several times. */
enum { SPARE_BYTES = 512 << 20, SPARE_BYTES_WITH_CALLS = 128 << 20 };

struct process_size {
    uint64_t bytes;
    uint32_t threads;
    bool is_chosen;
};

struct ranking {
    const struct heap_profile *by_process;
    const struct process_size *sizes;
};

static struct process_size *process_sizes(const struct recording *recording)
{
    struct process_size *sizes = g_new0(struct process_size, recording->processes->len + 1);
    for (uint32_t index = 0; index < recording->threads->len; index++) {
        const struct thread *thread = recording_thread(recording, index);
        sizes[thread->process].bytes += thread->record_bytes;
        sizes[thread->process].threads++;
    }
    return sizes;
}

uint64_t scopes_total_bytes(const struct recording *recording)
{
    uint64_t bytes = 0;
    for (uint32_t index = 0; index < recording->threads->len; index++)
        bytes += recording_thread(recording, index)->record_bytes;
    return bytes;
}

static GArray *indexes_up_to(uint32_t count)
{
    GArray *indexes = g_array_sized_new(false, false, sizeof(uint32_t), count);
    for (uint32_t index = 0; index < count; index++)
        g_array_append_val(indexes, index);
    return indexes;
}

static int compare_processes(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = ranking->by_process ? COMPARE(heap_profile_process(ranking->by_process, b)->peak_bytes,
                                              heap_profile_process(ranking->by_process, a)->peak_bytes)
                                    : 0;
    return order ? order : COMPARE(ranking->sizes[b].bytes, ranking->sizes[a].bytes);
}

GArray *scopes_rank_processes(const struct recording *recording, const struct heap_profile *by_process)
{
    g_autofree struct process_size *sizes = process_sizes(recording);
    GArray *ranked = indexes_up_to(recording->processes->len);
    g_array_sort_with_data(ranked, compare_processes, &(struct ranking){by_process, sizes});
    return ranked;
}

static int compare_threads(const void *left, const void *right, void *recording)
{
    return COMPARE(recording_thread(recording, *(const uint32_t *)right)->record_bytes,
                   recording_thread(recording, *(const uint32_t *)left)->record_bytes);
}

/* The processes that it was forked from are read with it. */
static bool afford(uint64_t *budget, const struct recording *recording, const struct process_size *sizes,
                   uint32_t index)
{
    uint64_t bytes = sizes[index].bytes;
    for (const struct process *process = recording_process(recording, index);
         process->is_forked && process->parent != NO_PROCESS;
         process = recording_process(recording, process->parent))
        bytes += sizes[process->parent].bytes;
    if (bytes > *budget)
        return false;
    *budget -= bytes;
    return true;
}

GArray *scopes_choose(const struct recording *recording, const GArray *ranked_processes, bool with_threads)
{
    GArray *chosen = g_array_new(false, false, sizeof(struct scope_choice));
    /* Other formats cannot be read in part. */
    if (recording->directories->len < recording->sources->len)
        return chosen;
    g_autofree struct process_size *sizes = process_sizes(recording);
    uint64_t spare = recording->contents & CONTENT_CALLS ? SPARE_BYTES_WITH_CALLS : SPARE_BYTES;
    uint64_t budget = scopes_total_bytes(recording) + spare;
    sizes[0].is_chosen = ranked_processes->len == 1;
    for (guint rank = 0; rank < ranked_processes->len && chosen->len < SCOPES_MAX_PROCESSES; rank++) {
        struct scope_choice choice = {g_array_index(ranked_processes, uint32_t, rank), NO_THREAD};
        if (ranked_processes->len > 1 && afford(&budget, recording, sizes, choice.process)) {
            sizes[choice.process].is_chosen = true;
            g_array_append_val(chosen, choice);
        }
    }

    budget = MIN(budget, spare);
    g_autoptr(GArray) threads = indexes_up_to(with_threads ? recording->threads->len : 0);
    g_array_sort_with_data(threads, compare_threads, (void *)recording);
    for (guint rank = 0, limit = chosen->len + SCOPES_MAX_THREADS; rank < threads->len && chosen->len < limit;
         rank++) {
        uint32_t thread = g_array_index(threads, uint32_t, rank);
        struct scope_choice choice = {recording_thread(recording, thread)->process, thread};
        if (sizes[choice.process].is_chosen && sizes[choice.process].threads > 1 &&
            afford(&budget, recording, sizes, choice.process))
            g_array_append_val(chosen, choice);
    }
    return chosen;
}
