/* What the heap keeps under a ring: totals by stack, its peak, a history, and the live blocks, whose
 * allocations may be gone by the time they are freed. Without a ring each of these does nothing. Safe in a
 * signal handler. */
#ifndef RECORDER_HEAP_HEAP_SUMMARY_H
#define RECORDER_HEAP_HEAP_SUMMARY_H

#include "recorder/heap/heap_writer.h"
#include "recorder/heap/live_table.h"
#include "recorder/store/ring/summary.h"

extern INTERNAL const struct summary heap_summary;

bool heap_summary_forget_block(uint64_t address, bool is_pool, struct live_block *block);
void heap_summary_remember_block(uint64_t address, const struct live_block *block);
void heap_summary_count_allocation(struct buffer *buffer, unsigned kind, uint32_t stack, uint64_t address,
                                   uint64_t size);
void heap_summary_count_free(struct buffer *buffer, const struct live_block *block);

/* Before the real free. False for a block that the summary never counted, whose free is then not recorded. */
static ALWAYS_INLINE bool heap_summary_freeing(uint64_t address, bool is_pool, struct live_block *block)
{
    *block = (struct live_block){0};
    return !summaries_are_kept() || heap_summary_forget_block(address, is_pool, block);
}

/* The realloc failed after all. */
static ALWAYS_INLINE void heap_summary_not_freed(uint64_t address, const struct live_block *block)
{
    if (summaries_are_kept())
        heap_summary_remember_block(address, block);
}

/* Just before the free's own record. */
static ALWAYS_INLINE void heap_summary_describe(struct buffer *buffer, const struct live_block *block)
{
    if (summaries_are_kept())
        heap_write_freed_block(buffer, block->stack, block->size, block->first_interval);
}

/* These two come after the record's buffer_commit and before buffer_leave. `kind` is an enum heap_plain_kind.
 */
static ALWAYS_INLINE void heap_summary_allocated(struct buffer *buffer, unsigned kind, uint32_t stack,
                                                 uint64_t address, uint64_t size)
{
    if (summaries_are_kept())
        heap_summary_count_allocation(buffer, kind, stack, address, size);
}

static ALWAYS_INLINE void heap_summary_freed(struct buffer *buffer, const struct live_block *block)
{
    if (summaries_are_kept())
        heap_summary_count_free(buffer, block);
}

#endif
