#include "recorder/heap/heap_events.h"

#include <stdatomic.h>

#include "recorder/heap/heap_order.h"
#include "recorder/heap/heap_quick.h"
#include "recorder/heap/heap_summary.h"
#include "recorder/heap/heap_writer.h"
#include "recorder/stacks/stack_memo.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

/* The steps are shared by every way in, and each way is compiled whole, with its constants. */
#define STEP static ALWAYS_INLINE

_Atomic uint32_t heap_scan_flags;
__thread uint32_t heap_resizing;

STEP bool is_picked(size_t size)
{
    return recording_of(RECORDED_HEAP) == RECORDING_ON &&
           (likely(!atomic_load_explicit(&sampling_interval, memory_order_relaxed)) || sampling_picks(size));
}

/* False if nothing was written. */
STEP bool write_allocation(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address,
                           size_t size)
{
    if (unlikely(stack == STACK_OF_ALLOCATOR) ||
        (unlikely(sampling_filters_frees) && !sampling_remember(address, kind & HEAP_PLAIN_POOL)))
        return false;
    heap_order_allocation(buffer, address, size);
    if (kind & HEAP_PLAIN_POOL)
        heap_write_plain(buffer, kind, stack, address, size);
    else
        heap_write_allocation(buffer, kind, stack, address, size);
    return true;
}

STEP void finish_allocation(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address,
                            size_t size)
{
    if (write_allocation(buffer, kind, stack, address, size))
        heap_summary_allocated(buffer, kind, stack, address, size);
    buffer_leave(buffer);
}

static __attribute__((noinline)) void record_any_allocation(struct caller caller, uintptr_t address,
                                                            size_t size)
{
    struct buffer *buffer = is_picked(size) ? buffer_enter() : NULL;
    if (likely(buffer))
        finish_allocation(buffer, HEAP_ALLOCATE, stack_memo_capture(buffer, caller), address, size);
}

STEP void record_allocation(enum heap_quick_mode mode, struct caller caller, uintptr_t address, size_t size)
{
    struct buffer *buffer = heap_quick_begin_allocation(mode, address, size);
    if (likely(buffer))
        heap_quick_end_allocation(mode, buffer, stack_memo_capture(buffer, caller), address, size);
    else
        record_any_allocation(caller, address, size);
}

void heap_record_plain_allocation(struct caller caller, uintptr_t address, size_t size)
{
    record_allocation(HEAP_QUICK_PLAIN, caller, address, size);
}

void heap_record_counted_allocation(struct caller caller, uintptr_t address, size_t size)
{
    record_allocation(HEAP_QUICK_COUNTED, caller, address, size);
}

void heap_pool_allocated(struct caller caller, const void *address, size_t size)
{
    heap_note_kind_of_block(SCAN_HAS_POOLS);
    struct buffer *buffer = address && !sampling_skips(size) && is_picked(size) ? buffer_enter() : NULL;
    if (buffer)
        finish_allocation(buffer, HEAP_PLAIN_POOL | HEAP_ALLOCATE, stack_memo_capture(buffer, caller),
                          (uintptr_t)address, size);
}

bool heap_picks(size_t size)
{
    return !sampling_skips(size) && is_picked(size);
}

void heap_record_picked(stack_finder *finder, void *context, const void *address, size_t size)
{
    struct buffer *buffer = buffer_enter();
    if (buffer)
        finish_allocation(buffer, HEAP_ALLOCATE, finder(buffer, context), (uintptr_t)address, size);
}

void heap_allocated_by(stack_finder *finder, void *context, const void *address, size_t size)
{
    heap_note_kind_of_block(SCAN_HAS_SCRIPT_HEAP);
    if (address && heap_picks(size))
        heap_record_picked(finder, context, address, size);
}

/* The buffer for a free that is to be recorded, with its time written; else NULL. */
STEP struct buffer *begin_free(uintptr_t address, bool is_pool, struct live_block *block)
{
    if (recording_of(RECORDED_HEAP) < RECORDING_PAUSED ||
        (unlikely(sampling_filters_frees) && !sampling_forget(address, is_pool)))
        return NULL;
    struct buffer *buffer = buffer_enter();
    if (unlikely(!buffer))
        return NULL;
    if (!heap_summary_freeing(address, is_pool, block)) {
        buffer_leave(buffer);
        return NULL;
    }
    heap_order_free(buffer, address);
    return buffer;
}

STEP void finish_free(struct buffer *buffer, const struct live_block *block)
{
    heap_summary_freed(buffer, block);
    buffer_leave(buffer);
}

static __attribute__((noinline)) void record_any_free(uintptr_t return_address, uintptr_t address)
{
    struct live_block block;
    struct buffer *buffer = begin_free(address, false, &block);
    if (unlikely(!buffer))
        return;
    heap_summary_describe(buffer, &block);
    heap_write_free(buffer, HEAP_FREE, return_address, 0, address);
    finish_free(buffer, &block);
}

STEP void record_free(enum heap_quick_mode mode, uintptr_t return_address, uintptr_t address)
{
    if (unlikely(!heap_quick_free(mode, heap_caller_key(return_address, 0), address)))
        record_any_free(return_address, address);
}

void heap_record_plain_free(uintptr_t return_address, uintptr_t address)
{
    record_free(HEAP_QUICK_PLAIN, return_address, address);
}

void heap_record_counted_free(uintptr_t return_address, uintptr_t address)
{
    record_free(HEAP_QUICK_COUNTED, return_address, address);
}

STEP bool may_be_recorded(const void *address)
{
    return address && !sampling_skips_free((uintptr_t)address);
}

void heap_pool_freeing(uintptr_t return_address, const void *address)
{
    struct live_block block;
    struct buffer *buffer = may_be_recorded(address) ? begin_free((uintptr_t)address, true, &block) : NULL;
    if (!buffer)
        return;
    heap_summary_describe(buffer, &block);
    heap_write_plain(buffer, HEAP_PLAIN_POOL | HEAP_FREE, heap_stack_of_caller(return_address),
                     (uintptr_t)address, 0);
    finish_free(buffer, &block);
}

void heap_freeing_by(stack_finder *finder, void *context, const void *address)
{
    struct live_block block;
    struct buffer *buffer = may_be_recorded(address) ? begin_free((uintptr_t)address, false, &block) : NULL;
    if (!buffer)
        return;
    uint32_t stack = finder(buffer, context);
    heap_summary_describe(buffer, &block);
    heap_write_free(buffer, HEAP_FREE, 0, stack == STACK_OF_ALLOCATOR ? 0 : stack, (uintptr_t)address);
    finish_free(buffer, &block);
}

void heap_resize_begin(struct heap_resize *resize, const void *old, size_t size)
{
    heap_resizing++;
    atomic_signal_fence(memory_order_seq_cst);
    resize->old = (uintptr_t)old;
    resize->has_stack = false;
    resize->is_picked = (size || !old) && !sampling_skips(size) && is_picked(size);
    resize->buffer = may_be_recorded(old) ? begin_free((uintptr_t)old, false, &resize->old_block) : NULL;
    resize->old_is_recorded = resize->buffer != NULL;
    if (!resize->buffer && resize->is_picked)
        resize->buffer = buffer_enter();
    if (resize->buffer)
        buffer_hold(resize->buffer, resize);
}

void heap_resize_begin_by(struct heap_resize *resize, const void *old, size_t size, stack_finder *finder,
                          void *context)
{
    heap_resize_begin(resize, old, size);
    resize->has_stack = resize->buffer != NULL;
    if (resize->has_stack)
        resize->stack = finder(resize->buffer, context);
}

static void keep_old_block(const struct heap_resize *resize)
{
    if (sampling_filters_frees)
        sampling_remember(resize->old, false);
    heap_summary_not_freed(resize->old, &resize->old_block);
}

STEP void write_old_block(const struct heap_resize *resize, enum heap_action action, struct caller caller)
{
    heap_summary_describe(resize->buffer, &resize->old_block);
    bool has_stack = resize->has_stack && resize->stack != STACK_OF_ALLOCATOR;
    heap_write_free(resize->buffer, action, has_stack ? 0 : caller_address(caller),
                    has_stack ? resize->stack : 0, resize->old);
}

STEP void write_resize(const struct heap_resize *resize, struct caller caller, const void *address,
                       size_t size)
{
    struct buffer *buffer = resize->buffer;
    bool frees = resize->old_is_recorded && (address || !size);
    uint32_t stack = STACK_OF_ALLOCATOR;
    if (address && resize->is_picked)
        stack = resize->has_stack ? resize->stack : stack_memo_capture(buffer, caller);
    if (frees)
        write_old_block(resize, stack == STACK_OF_ALLOCATOR ? HEAP_FREE : HEAP_REALLOC_FREE, caller);
    else if (resize->old_is_recorded)
        keep_old_block(resize);

    unsigned kind = resize->old ? HEAP_REALLOC : HEAP_ALLOCATE;
    bool allocates = write_allocation(buffer, kind, stack, (uintptr_t)address, size);
    if (frees)
        heap_summary_freed(buffer, &resize->old_block);
    if (allocates)
        heap_summary_allocated(buffer, kind, stack, (uintptr_t)address, size);
    buffer_leave(buffer);
}

void heap_resize_end(struct heap_resize *resize, struct caller caller, const void *address, size_t size)
{
    if (resize->buffer)
        write_resize(resize, caller, address, size);
    heap_resizing--;
}
