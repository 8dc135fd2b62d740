/* The processes of a recording that still run, as the kernel shows them at the moment of asking. */
#ifndef DECODER_ANALYSIS_RESIDENT_RUNNING_PROCESSES_H
#define DECODER_ANALYSIS_RESIDENT_RUNNING_PROCESSES_H

#include "decoder/read/memory/memory_map.h"
#include "decoder/read/recording.h"

struct running_process {
    uint32_t process;       /* index into the recording's processes */
    uint32_t local_pid;     /* its pid where the command runs; 0 if it was not found */
    char *title;            /* its present one, or else the recorded command */
    const char *unreadable; /* NULL, or why there is no `map` */
    struct memory_map *map;
    double resident_bytes; /* proportional */
    /* These two only where a heap was replayed. */
    double live_bytes;
    uint32_t largest_site; /* meaningless while live_bytes is 0 */
};

struct running_processes {
    const struct recording *recording;
    GArray *items; /* struct running_process */
    size_t ended_count, unreadable_count;
    double resident_bytes; /* shared pages count once */
    bool has_heap, is_estimate;
    double live_bytes, ended_live_bytes;
};

/* NULL if none runs. `in_detail` reads the maps page by page. */
struct running_processes *running_processes_find(const struct recording *recording, bool in_detail);
void running_processes_free(struct running_processes *running);

/* The most live heap first; then the most resident. */
void running_processes_rank(struct running_processes *running);

/* NULL for one that has ended. `running` may be NULL. */
struct running_process *running_processes_get(const struct running_processes *running, uint32_t process);

static inline struct running_process *running_process_at(const struct running_processes *running, guint index)
{
    return &g_array_index(running->items, struct running_process, index);
}

/* Whether the kernel's figures are known for any. `running` may be NULL, here and below. */
static inline bool running_processes_are_read(const struct running_processes *running)
{
    return running && running->unreadable_count < running->items->len;
}

/* Whether something runs, and is not the recording's only process. */
static inline bool running_processes_are_tree(const struct running_processes *running)
{
    return running && running->items->len + running->ended_count > 1;
}

#endif
