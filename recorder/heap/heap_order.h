/* Decides which heap events get a time of their own; the others keep the time of the event before.
 *
 * Readers merge threads by time, and must see the events of one address in their true order. Addresses are
 * divided into stretches. The first buffer to touch a stretch owns it, and needs no times there. Any other
 * marks it shared for good, and from then on everyone stamps. An owner's time is never later than the truth,
 * and a stamp is taken after the event that it must follow, so the order holds.
 *
 * Apart from that, the first events after each tick of the kernel are stamped, and then one now and then. */
#ifndef RECORDER_HEAP_HEAP_ORDER_H
#define RECORDER_HEAP_HEAP_ORDER_H

#include <stdatomic.h>

#include "recorder/heap/heap_state.h"
#include "recorder/os/clock.h"
#include "recorder/os/os.h"
#include "recorder/os/tick_watch.h"
#include "recorder/store/buffer.h"

enum {
    ORDER_STRETCH_SHIFT = 17,
    ORDER_STRETCH_COUNT = 1 << 14,
    ORDER_LARGE_BLOCK = 64 << 10,
    /* Gives 0 for an address at the start of a page, or just past a 16-byte header there. */
    ORDER_MAPPED_BLOCK_MASK = CPU_LEAST_PAGE_SIZE - 1 - 16
};

/* A buffer's number plus one, 0 for none, or UINT32_MAX. */
extern INTERNAL _Atomic uint32_t heap_order_owners[ORDER_STRETCH_COUNT];

static inline _Atomic uint32_t *heap_order_owner(uintptr_t address)
{
    return &heap_order_owners[(address >> ORDER_STRETCH_SHIFT) % ORDER_STRETCH_COUNT];
}

/* True if a memory map was recorded after the stamp. */
bool heap_order_slowly(struct buffer *buffer, uintptr_t address, bool is_large);

/* A large block moves the peak, and is always stamped. */
static inline bool heap_order_is_large(size_t size)
{
    return size >= ORDER_LARGE_BLOCK;
}

/* A free has no size, but allocators put large blocks at the start of a page. */
static inline bool heap_order_may_be_large(uintptr_t address)
{
    return !(address & ORDER_MAPPED_BLOCK_MASK);
}

/* Whether the event of a block that is not large needs heap_order_slowly. If not, it needs heap_order_pass.
 */
static ALWAYS_INLINE bool heap_order_is_due(struct buffer *buffer, uintptr_t address)
{
    const struct heap_state *state = heap_state(buffer);
    return unlikely(state->until_stamp <= 0) || unlikely(buffer->time_is_due) ||
           unlikely(tick_watch_read() != state->tick_seen) ||
           unlikely(atomic_load_explicit(heap_order_owner(address), memory_order_relaxed) !=
                    buffer->number + 1);
}

static inline void heap_order_pass(struct buffer *buffer)
{
    heap_state(buffer)->until_stamp--;
}

/* Stamps if need be, and returns as heap_order_slowly does. */
static inline bool heap_order_event(struct buffer *buffer, uintptr_t address, bool is_large)
{
    if (unlikely(is_large || heap_order_is_due(buffer, address)))
        return heap_order_slowly(buffer, address, is_large);
    heap_order_pass(buffer);
    return false;
}

static inline void heap_order_allocation(struct buffer *buffer, uintptr_t address, size_t size)
{
    heap_order_event(buffer, address, heap_order_is_large(size));
}

/* A memory map that is taken now still has the block's pages, so the free must come after it. */
static inline void heap_order_free(struct buffer *buffer, uintptr_t address)
{
    if (heap_order_event(buffer, address, heap_order_may_be_large(address)))
        buffer_stamp(buffer, clock_ticks_after());
}

/* Stamps in any case. */
void heap_order_stamp(struct buffer *buffer);

/* In a forked child. */
void heap_order_forget_all(void);

#endif
