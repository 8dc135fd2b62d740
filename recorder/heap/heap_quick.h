/* The usual heap event, inline for the hooks that make millions: every allocation is recorded,
 * and the thread is in no other hook. What cannot change within a block is asked once, when it begins.
 * Where one of these declines, nothing has changed, and heap_events.h does the work. */
#ifndef RECORDER_HEAP_HEAP_QUICK_H
#define RECORDER_HEAP_HEAP_QUICK_H

#include "recorder/heap/heap_counting.h"
#include "recorder/heap/heap_order.h"
#include "recorder/heap/heap_writer.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

/* The buffer for an event that needs no time of its own, or NULL. Makes no call. */
static ALWAYS_INLINE struct buffer *heap_quick_enter(enum heap_quick_mode mode, uintptr_t address)
{
    if (unlikely(!(atomic_load_explicit(&recording_gate.kinds, memory_order_acquire) & RECORDED_HEAP) ||
                 recording_hidden_depth || address & ~(HEAP_SHORT_ADDRESSES & SMALL_ADDRESSES)))
        return NULL;
    struct buffer *buffer = buffer_enter_at_once();
    if (unlikely(!buffer))
        return NULL;
    if (likely(heap_state(buffer)->quick_mode == mode) && likely(!buffer->write_held) &&
        !heap_order_is_due(buffer, address))
        return buffer;
    buffer_release(buffer);
    return NULL;
}

static ALWAYS_INLINE struct buffer *heap_quick_begin_allocation(enum heap_quick_mode mode, uintptr_t address,
                                                                size_t size)
{
    struct buffer *buffer = likely(!heap_order_is_large(size)) ? heap_quick_enter(mode, address) : NULL;
    if (unlikely(!buffer) || mode == HEAP_QUICK_PLAIN)
        return buffer;
    /* It arrives while the stack is found. */
    __builtin_prefetch((const void *)live_table_home(address), 1);
    if (likely(!atomic_load_explicit(&heap_summary_is_outgrown, memory_order_relaxed)))
        return buffer;
    buffer_release(buffer);
    return NULL;
}

/* Leaves the buffer. */
static ALWAYS_INLINE void heap_quick_end_allocation(enum heap_quick_mode mode, struct buffer *buffer,
                                                    uint32_t stack, uintptr_t address, size_t size)
{
    if (likely(stack != STACK_OF_ALLOCATOR)) {
        heap_order_pass(buffer);
        if (mode == HEAP_QUICK_COUNTED)
            heap_write_counted_allocation(buffer, stack, address, size);
        else
            heap_write_short_allocation(buffer, HEAP_ALLOCATE, stack, address, size);
    }
    buffer_release(buffer);
}

/* `key` is from heap_caller_key. Declines one that the block has not defined. */
static ALWAYS_INLINE bool heap_quick_free(enum heap_quick_mode mode, uint64_t key, uintptr_t address)
{
    struct buffer *buffer =
        likely(!heap_order_may_be_large(address)) ? heap_quick_enter(mode, address) : NULL;
    if (unlikely(!buffer))
        return false;
    struct heap_coder *coder = heap_state(buffer)->coder;
    unsigned slot = heap_caller_slot(key);
    if (unlikely(coder->callers[slot] != key)) {
        buffer_release(buffer);
        return false;
    }
    heap_order_pass(buffer);
    if (mode == HEAP_QUICK_COUNTED)
        heap_write_counted_free(buffer, slot, address);
    else
        heap_append_event(buffer, coder, HEAP_FREE, slot, address);
    buffer_release(buffer);
    return true;
}

#endif
