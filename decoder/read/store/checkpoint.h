/* A ring's checkpoint, parsed. Stacks and functions have the ids that their image gave them. */
#ifndef DECODER_READ_STORE_CHECKPOINT_H
#define DECODER_READ_STORE_CHECKPOINT_H

#include "decoder/base/number_map.h"
#include "decoder/read/store/chunk_scan.h"

struct stack_amounts {
    uint64_t stack;
    bool is_pool;
    double amounts[AMOUNT_COUNT];
};

struct heap_point {
    uint64_t ticks, resident_bytes, floor;
    GArray *stacks; /* struct stack_amounts */
};

struct function_totals {
    uint64_t function;
    int64_t calls, returns, total_ticks, self_ticks;
    uint64_t max_ticks;
};

/* The event blocks of a buffer that the totals stand for. */
struct covered_blocks {
    uint64_t before_sequence, count;
};

struct checkpoint {
    uint64_t resets, peak_bytes, peak_ticks;
    struct number_map buffers; /* a buffer's number -> 1 + its index in covered_blocks */
    GArray *covered_blocks;    /* struct covered_blocks */
    size_t point_count;
    struct heap_point points[RING_MAX_POINTS + 1]; /* the last one is the checkpoint's own, and is whole */
    GArray *functions;                             /* struct function_totals */
};

/* NULL if it is damaged. */
struct checkpoint *checkpoint_read(const struct storage *storage, const struct chunk *chunk);
void checkpoint_free(struct checkpoint *checkpoint);

static inline uint64_t checkpoint_ticks(const struct checkpoint *checkpoint)
{
    return checkpoint->points[checkpoint->point_count - 1].ticks;
}

#endif
