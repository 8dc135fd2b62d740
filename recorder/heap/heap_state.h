/* What the heap keeps in a buffer. */
#ifndef RECORDER_HEAP_HEAP_STATE_H
#define RECORDER_HEAP_HEAP_STATE_H

#include "recorder/format/heap_records.h"
#include "recorder/heap/live_table.h"
#include "recorder/store/buffer.h"

enum { HEAP_CODER_SITE_BITS = 9, HEAP_CODER_CALLER_BITS = 9, HEAP_CODER_SEEN_BITS = 10 };

/* What the writer of a block remembers, as its reader will. All zero at the start of a block. */
struct heap_coder {
    uint64_t events;
    uint64_t bases[2];                         /* by side, allocating and freeing: the last new address */
    uint64_t sites[1 << HEAP_CODER_SITE_BITS]; /* by slot: the key of the stack and size that it stands for */
    uint64_t callers[1 << HEAP_CODER_CALLER_BITS]; /* likewise for frees */
    uint64_t history[HEAP_HISTORY];                /* the addresses of the latest events */
    uint8_t seen[1 << HEAP_CODER_SEEN_BITS];       /* by an address's hash: where in `history` it may be */
    uint16_t tallied[1 << HEAP_CODER_SITE_BITS]; /* by slot: 1 + the index of its stack in the tally, or 0 */
};

/* How heap_quick.h may write to a block. */
enum heap_quick_mode { HEAP_QUICK_NEVER, HEAP_QUICK_PLAIN, HEAP_QUICK_COUNTED };

/* The one that the settings allow. A caller that branches on it gets code for each mode alone. */
static inline enum heap_quick_mode heap_quick_mode(void)
{
    return live_table_has_small_blocks() ? HEAP_QUICK_COUNTED : HEAP_QUICK_PLAIN;
}

struct heap_state {
    struct heap_coder *coder; /* NULL unless the heap is recorded */

    uint8_t quick_mode; /* enum heap_quick_mode */

    /* For heap_order.h. Zero for a new thread. */
    uint64_t tick_seen;
    int32_t stamp_credit, until_stamp;

    /* For the summary: what the open block adds. */
    struct tally *tally;
    int64_t live_block_change;
};

BUFFER_STATE(heap_state, KIND_ROW_HEAP)

#endif
