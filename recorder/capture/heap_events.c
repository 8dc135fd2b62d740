#include "recorder/capture/heap_events.h"

#include "recorder/capture/heap_order.h"
#include "recorder/capture/heap_writer.h"
#include "recorder/capture/stack_memo.h"
#include "recorder/image/image.h"

/* The steps are shared by every way in, and each way is compiled whole, with its constants. */
#define STEP static ALWAYS_INLINE

STEP bool is_picked(size_t size)
{
    return image_records(RECORDED_HEAP) &&
           (likely(!atomic_load_explicit(&sampling_interval, memory_order_relaxed)) || sampling_picks(size));
}

static void follow_ring_interval(struct buffer *buffer)
{
    uint64_t wanted = ring_sample_interval(), interval = sampling_interval;
    if (wanted <= interval || !buffer_reserve(buffer, BUFFER_ROOM) ||
        !atomic_compare_exchange_strong(&sampling_interval, &interval, wanted))
        return;
    uint8_t payload[VARINT_MAX_SIZE];
    sampling_countdown = 0;
    buffer_stamp(buffer, clock_ticks_after());
    buffer_write_extended(buffer, EXTENDED_SAMPLING, payload, (size_t)(put_varint(payload, wanted) - payload),
                          NULL, 0);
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

static void count_allocation(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address,
                             size_t size)
{
    ring_count_allocation(buffer, address, size, stack, kind == HEAP_REALLOC, kind & HEAP_PLAIN_POOL);
    follow_ring_interval(buffer);
}

STEP void finish_allocation(struct buffer *buffer, unsigned kind, uint32_t stack, uintptr_t address,
                            size_t size)
{
    if (write_allocation(buffer, kind, stack, address, size) && ring_is_on())
        count_allocation(buffer, kind, stack, address, size);
    buffer_leave(buffer);
}

void heap_record_allocation(struct caller caller, uintptr_t address, size_t size)
{
    struct buffer *buffer = is_picked(size) ? buffer_enter() : NULL;
    if (likely(buffer))
        finish_allocation(buffer, HEAP_ALLOCATE, stack_memo_capture(buffer, caller), address, size);
}

void heap_pool_allocated(struct caller caller, const void *address, size_t size)
{
    struct buffer *buffer = address && !sampling_skips(size) && is_picked(size) ? buffer_enter() : NULL;
    if (buffer)
        finish_allocation(buffer, HEAP_PLAIN_POOL | HEAP_ALLOCATE, stack_memo_capture(buffer, caller),
                          (uintptr_t)address, size);
}

void heap_allocated_by(stack_finder *finder, void *context, const void *address, size_t size)
{
    struct buffer *buffer = address && !sampling_skips(size) && is_picked(size) ? buffer_enter() : NULL;
    if (buffer)
        finish_allocation(buffer, HEAP_ALLOCATE, finder(buffer, context), (uintptr_t)address, size);
}

/* The buffer for a free that is to be recorded, with its time written; else NULL. */
STEP struct buffer *begin_free(uintptr_t address, bool is_pool, struct ring_block *block)
{
    if (!image_is_on(RECORDED_HEAP) ||
        (unlikely(sampling_filters_frees) && !sampling_forget(address, is_pool)))
        return NULL;
    struct buffer *buffer = buffer_enter();
    if (unlikely(!buffer))
        return NULL;
    if (ring_is_on() && !ring_take_block(address, is_pool, block)) {
        buffer_leave(buffer);
        return NULL;
    }
    heap_order_free(buffer, address);
    return buffer;
}

STEP void write_freed_block(struct buffer *buffer, const struct ring_block *block)
{
    if (ring_is_on())
        heap_write_freed_block(buffer, block);
}

STEP void finish_free(struct buffer *buffer, const struct ring_block *block)
{
    if (ring_is_on())
        ring_count_free(buffer, block);
    buffer_leave(buffer);
}

void heap_record_free(uintptr_t return_address, uintptr_t address)
{
    struct ring_block block;
    struct buffer *buffer = begin_free(address, false, &block);
    if (unlikely(!buffer))
        return;
    write_freed_block(buffer, &block);
    heap_write_free(buffer, HEAP_FREE, return_address, 0, address);
    finish_free(buffer, &block);
}

STEP bool may_be_recorded(const void *address)
{
    return address && !sampling_skips_free((uintptr_t)address);
}

void heap_pool_freeing(uintptr_t return_address, const void *address)
{
    struct ring_block block;
    struct buffer *buffer = may_be_recorded(address) ? begin_free((uintptr_t)address, true, &block) : NULL;
    if (!buffer)
        return;
    write_freed_block(buffer, &block);
    heap_write_plain(buffer, HEAP_PLAIN_POOL | HEAP_FREE, heap_stack_of_caller(return_address),
                     (uintptr_t)address, 0);
    finish_free(buffer, &block);
}

void heap_freeing_by(stack_finder *finder, void *context, const void *address)
{
    struct ring_block block;
    struct buffer *buffer = may_be_recorded(address) ? begin_free((uintptr_t)address, false, &block) : NULL;
    if (!buffer)
        return;
    uint32_t stack = finder(buffer, context);
    write_freed_block(buffer, &block);
    heap_write_free(buffer, HEAP_FREE, 0, stack == STACK_OF_ALLOCATOR ? 0 : stack, (uintptr_t)address);
    finish_free(buffer, &block);
}

void heap_resize_begin(struct heap_resize *resize, const void *old, size_t size)
{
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
    if (ring_is_on())
        ring_restore_block(resize->old, &resize->old_block);
}

STEP void write_old_block(const struct heap_resize *resize, enum heap_action action, struct caller caller)
{
    write_freed_block(resize->buffer, &resize->old_block);
    bool has_stack = resize->has_stack && resize->stack != STACK_OF_ALLOCATOR;
    heap_write_free(resize->buffer, action, has_stack ? 0 : caller_address(caller),
                    has_stack ? resize->stack : 0, resize->old);
}

void heap_resize_end(struct heap_resize *resize, struct caller caller, const void *address, size_t size)
{
    struct buffer *buffer = resize->buffer;
    if (!buffer)
        return;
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
    if (ring_is_on() && frees)
        ring_count_free(buffer, &resize->old_block);
    if (ring_is_on() && allocates)
        count_allocation(buffer, kind, stack, (uintptr_t)address, size);
    buffer_leave(buffer);
}
