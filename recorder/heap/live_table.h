/* The live blocks by address, in the recorder's own memory. Lock-free, and of a fixed size, so that no event
 * ever waits for it to grow. No two threads have the same address at the same time. */
#ifndef RECORDER_HEAP_LIVE_TABLE_H
#define RECORDER_HEAP_LIVE_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "recorder/format/scan_anchor.h"

/* What is remembered of a live block. Its free record repeats it, as the allocation's may be gone. */
struct live_block {
    uint64_t size;
    uint32_t stack;
    uint32_t resets; /* of the control word, when it was allocated */
    bool is_pool;
    bool first_interval; /* allocated before the live blocks outgrew the limit */
};

/* Takes at most `bytes`, and only as it is used. Forgets an earlier table. False if there is no memory. */
bool live_table_start(uint64_t bytes);

/* For a scan for leaks. */
const struct live_buckets *live_table_buckets(void);

/* How many blocks it holds with ease. */
uint64_t live_table_capacity(void);

enum live_table_result {
    LIVE_TABLE_ADDED,
    LIVE_TABLE_CROWDED, /* added, far from its first bucket */
    LIVE_TABLE_FULL
};

/* The address must not be in the table. */
enum live_table_result live_table_add(uint64_t address, const struct live_block *block);

bool live_table_take(uint64_t address, bool is_pool, struct live_block *block);

#endif
