#include "recorder/mappings/mapping_events.h"

#include "recorder/heap/heap_order.h"
#include "recorder/heap/heap_writer.h"
#include "recorder/os/os.h"
#include "recorder/stacks/stack_memo.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

struct buffer *mapping_begin(struct caller caller)
{
    struct buffer *buffer = recording_of(RECORDED_MAPPINGS) >= RECORDING_PAUSED ? buffer_enter() : NULL;
    if (!buffer)
        return NULL;
    /* It is held across a call from the hook, which may go less deep than this one. */
    buffer_hold(buffer, caller.hook_frame);
    heap_order_stamp(buffer);
    return buffer;
}

static void write_range(struct buffer *buffer, enum heap_plain_kind kind, uint32_t stack,
                        struct mapping_range range)
{
    heap_write_plain(buffer, kind, stack, (uintptr_t)range.start, round_up(range.size, os_page_size()));
}

/* What an allocator maps for a recorded request is counted as heap. */
void mapping_end(struct buffer *buffer, struct caller caller, struct mapping_range released,
                 struct mapping_range made)
{
    if (!buffer)
        return;
    if (released.size)
        write_range(buffer, HEAP_PLAIN_UNMAP, heap_stack_of_caller(caller_address(caller)), released);
    if (made.size && recording_of(RECORDED_MAPPINGS) == RECORDING_ON) {
        uint32_t stack = stack_memo_capture(buffer, caller);
        heap_order_stamp(buffer);
        if (stack != STACK_OF_ALLOCATOR)
            write_range(buffer, HEAP_PLAIN_MAP, stack, made);
    }
    buffer_leave(buffer);
}

/* Mappings are written as the heap's plain records, which need no state. */
const struct observer mappings_observer = {0};
