/* What a kind keeps of the blocks that a ring drops. The ring knows the kinds by this alone.
 *
 * A kind counts a block's events as it writes them, and adds them to its summary when the block is stored. So
 * a checkpoint covers whole blocks, and no event has to be committed in two places. */
#ifndef RECORDER_STORE_RING_SUMMARY_H
#define RECORDER_STORE_RING_SUMMARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/base/compiler.h"

struct buffer;

/* In the order of recorder/format/ring_records.h. Every kind is asked for each. */
enum checkpoint_section { CHECKPOINT_PEAKS, CHECKPOINT_HISTORY, CHECKPOINT_TOTALS };

/* The ring's lock is held unless it says otherwise. False means that there is no memory. */
struct summary {
    /* For a new image, which has one thread; the limit is 0 in a forked child that is not recorded. Such a
     * child must not walk its parent's tables: another thread may have been changing them. */
    bool (*start)(uint64_t limit);
    /* After a detach, when no thread is left in a hook: frees its tables. `start` follows. */
    void (*release)(void);
    void (*reset)(void);
    /* The buffer's block has been stored. */
    bool (*add_block)(struct buffer *buffer);
    /* Without the lock, from inside the buffer, before its thread's last block is sealed. May be NULL. */
    void (*end_thread)(struct buffer *buffer, uint64_t ticks);
    /* Without the lock: how many entries CHECKPOINT_TOTALS would have. The quota goes by it. */
    size_t (*entry_count)(void);
    /* The most that `write` can take, in all sections together. */
    size_t (*most_bytes)(void);
    uint8_t *(*write)(uint8_t *next, enum checkpoint_section section);
};

/* Those of the observers, up to a NULL. Empty while there is no ring. */
extern INTERNAL const struct summary *summaries[];

/* All that a kind needs to know of the ring. */
static inline bool summaries_are_kept(void)
{
    return unlikely(summaries[0] != NULL);
}

#define FOR_EACH_SUMMARY(cursor) \
    for (const struct summary *const *(cursor) = summaries; *(cursor); (cursor)++)

bool summaries_start(uint64_t limit);
void summaries_end_thread(struct buffer *buffer, uint64_t ticks);
size_t summaries_entry_count(void);

#endif
