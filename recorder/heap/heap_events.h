/* Turns what an allocator did into records. Each function checks for itself that the heap is being recorded,
 * applies sampling, feeds the summary and keeps errno. An address is reused as soon as it is released, so
 * report a free before the allocator's own call, and an allocation after it. */
#ifndef RECORDER_HEAP_HEAP_EVENTS_H
#define RECORDER_HEAP_HEAP_EVENTS_H

#include <stdbool.h>

#include "recorder/format/leak_records.h"
#include "recorder/heap/heap_state.h"
#include "recorder/heap/live_table.h"
#include "recorder/heap/sampling.h"
#include "recorder/stacks/stacks.h"
#include "recorder/state/recording.h"

/* For a scan for leaks: which kinds of block there have been (enum scan_flag), and how many reallocs this
 * thread is in. */
extern INTERNAL _Atomic uint32_t heap_scan_flags;
extern INTERNAL __thread uint32_t heap_resizing;

static inline void heap_note_kind_of_block(enum scan_flag flag)
{
    if (unlikely(!(atomic_load_explicit(&heap_scan_flags, memory_order_relaxed) & flag)))
        heap_scan_flags |= flag;
}

/* Each is right under any settings. The counted ones are quicker under a ring, and the others without. */
void heap_record_plain_allocation(struct caller caller, uintptr_t address, size_t size);
void heap_record_counted_allocation(struct caller caller, uintptr_t address, size_t size);
void heap_record_plain_free(uintptr_t return_address, uintptr_t address);
void heap_record_counted_free(uintptr_t return_address, uintptr_t address);

static inline void heap_record_allocation(struct caller caller, uintptr_t address, size_t size)
{
    if (heap_quick_mode() == HEAP_QUICK_COUNTED)
        heap_record_counted_allocation(caller, address, size);
    else
        heap_record_plain_allocation(caller, address, size);
}

static inline void heap_record_free(uintptr_t return_address, uintptr_t address)
{
    if (heap_quick_mode() == HEAP_QUICK_COUNTED)
        heap_record_counted_free(return_address, address);
    else
        heap_record_plain_free(return_address, address);
}

/* Spares the call where only other kinds are recorded. The kinds are set before `has_tried`. */
static inline bool heap_may_be_recorded(void)
{
    bool has_tried = atomic_load_explicit(&recording_gate.has_tried, memory_order_acquire);
    return likely(atomic_load_explicit(&recording_gate.kinds, memory_order_relaxed) & RECORDED_HEAP) ||
           !has_tried;
}

/* A null address is ignored. */
static inline void heap_allocated(struct caller caller, const void *address, size_t size)
{
    if (address && !sampling_skips(size) && heap_may_be_recorded())
        heap_record_allocation(caller, (uintptr_t)address, size);
}

static inline void heap_freeing(uintptr_t return_address, const void *address)
{
    if (!sampling_skips_free((uintptr_t)address) && address && heap_may_be_recorded())
        heap_record_free(return_address, (uintptr_t)address);
}

/* Blocks of a program's own pool, whose addresses are apart from the allocator's. */
void heap_pool_allocated(struct caller caller, const void *address, size_t size);
void heap_pool_freeing(uintptr_t return_address, const void *address);

/* For a runtime that knows its stack better than the unwinder. Called only if the event is recorded. */
typedef uint32_t stack_finder(struct buffer *buffer, void *context);
void heap_allocated_by(stack_finder *finder, void *context, const void *address, size_t size);
void heap_freeing_by(stack_finder *finder, void *context, const void *address);

/* heap_allocated_by in two steps, for a hook that must know before it allocates. It notes the kind itself. */
bool heap_picks(size_t size);
void heap_record_picked(stack_finder *finder, void *context, const void *address, size_t size);

/* Brackets an allocator's realloc, from the function that holds `resize` on its stack. A null `address` with
 * a size above 0 is a failure, which changes nothing; with size 0 it is a free. A null `old` makes it a plain
 * allocation. */
struct heap_resize {
    struct buffer *buffer; /* held in between, so that the free keeps its order in time */
    uintptr_t old;
    struct live_block old_block;
    bool old_is_recorded, is_picked, has_stack;
    uint32_t stack;
};

void heap_resize_begin(struct heap_resize *resize, const void *old, size_t size);
/* Finds the stack at once, as the block that moves may be the runtime's own stack. */
void heap_resize_begin_by(struct heap_resize *resize, const void *old, size_t size, stack_finder *finder,
                          void *context);
void heap_resize_end(struct heap_resize *resize, struct caller caller, const void *address, size_t size);

#endif
