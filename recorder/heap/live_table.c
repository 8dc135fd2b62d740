#include "recorder/heap/live_table.h"

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "recorder/base/hash.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

enum {
    NEIGHBOURS_SHIFT = 7, /* addresses this close share a bucket */
    STRETCH_SHIFT = 18,   /* and this close, a run of buckets, so that the table is as local as the heap */
    LOCAL_PROBES = 2,
    CROWDED_PROBES = 64,
    MOST_PROBES = 4096,
    LEAST_BYTES = 1 << 20,
    MOST_BYTES = 512 << 20
};

static struct live_buckets table;

const struct live_buckets *live_table_buckets(void)
{
    return &table;
}

bool live_table_start(uint64_t bytes)
{
    if (table.items)
        os_unmap(table.items, table.count * sizeof *table.items);
    bytes = bytes < MOST_BYTES ? bytes : MOST_BYTES;
    table.count = bytes ? (UINT64_C(1) << (63 - __builtin_clzll(bytes))) / sizeof *table.items : 0;
    table.items = NULL;
    /* Under a limit on address space, a smaller table only goes over to sampling sooner. */
    while (table.count > 0 && !(table.items = memory_map_pages(table.count * sizeof *table.items)))
        table.count = table.count * sizeof *table.items > LEAST_BYTES ? table.count / 2 : 0;
    return table.items || !bytes;
}

uint64_t live_table_capacity(void)
{
    return table.count * (LIVE_BUCKET_SLOTS - 1);
}

static inline uint64_t mix(uint64_t value)
{
    value *= HASH_FACTOR;
    return (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 24;
}

static inline uint64_t key_for(uint64_t address, bool is_pool)
{
    return is_pool ? address ^ LIVE_POOL_KEY : address;
}

/* The first choices keep neighbours together. Later ones scatter, so that a dense heap cannot pile up. */
static inline struct live_bucket *bucket_at(uint64_t key, uint64_t step)
{
    uint64_t index = step < LOCAL_PROBES
                         ? mix((key >> STRETCH_SHIFT) * LOCAL_PROBES + step) + (key >> NEIGHBOURS_SHIFT)
                         : mix(key + mix(step));
    return &table.items[index & (table.count - 1)];
}

/* One instruction is enough against a signal handler; the bus lock is for other threads. */
static inline bool claim(_Atomic uint64_t *slot, uint64_t key)
{
    uint64_t seen = 0;
    if (!__libc_single_threaded)
        return atomic_compare_exchange_strong(slot, &seen, key);
    return cpu_claim_in_thread((uintptr_t *)slot, key);
}

/* One bit for each slot with this key. Which one it is cannot be predicted, so there is no branch. */
static inline unsigned slots_holding(const struct live_bucket *bucket, uint64_t key)
{
    unsigned found = 0;
#pragma GCC unroll 3
    for (int slot = 0; slot < LIVE_BUCKET_SLOTS; slot++)
        found |= (unsigned)(atomic_load_explicit(&bucket->keys[slot], memory_order_relaxed) == key) << slot;
    return found;
}

static void count_passing(uint64_t key, uint64_t steps, int change)
{
    for (uint64_t step = 0; step < steps; step++)
        atomic_fetch_add_explicit(&bucket_at(key, step)->passed_by, (uint32_t)change, memory_order_relaxed);
}

enum live_table_result live_table_add(uint64_t address, const struct live_block *block)
{
    uint64_t key = key_for(address, block->is_pool);
    for (uint64_t step = 0; step < MOST_PROBES; step++) {
        struct live_bucket *bucket = bucket_at(key, step);
        for (unsigned empty = slots_holding(bucket, 0); empty; empty &= empty - 1) {
            int slot = __builtin_ctz(empty);
            if (!claim(&bucket->keys[slot], key))
                continue;
            bucket->details[slot] = block->size << LIVE_SIZE_SHIFT |
                                    (uint64_t)block->resets << LIVE_RESETS_SHIFT | block->first_interval;
            bucket->stacks[slot] = block->stack;
            count_passing(key, step, 1);
            return step < CROWDED_PROBES ? LIVE_TABLE_ADDED : LIVE_TABLE_CROWDED;
        }
    }
    return LIVE_TABLE_FULL;
}

bool live_table_take(uint64_t address, bool is_pool, struct live_block *block)
{
    uint64_t key = key_for(address, is_pool);
    for (uint64_t step = 0; key != 0 && step < MOST_PROBES; step++) {
        struct live_bucket *bucket = bucket_at(key, step);
        unsigned found = slots_holding(bucket, key);
        if (found) {
            int slot = __builtin_ctz(found);
            uint64_t details = bucket->details[slot];
            *block = (struct live_block){
                .size = details >> LIVE_SIZE_SHIFT,
                .stack = bucket->stacks[slot],
                .resets = (details & ((1 << LIVE_SIZE_SHIFT) - 1)) >> LIVE_RESETS_SHIFT,
                .is_pool = is_pool,
                .first_interval = details & 1,
            };
            atomic_store_explicit(&bucket->keys[slot], 0, memory_order_release);
            count_passing(key, step, -1);
            return true;
        }
        if (atomic_load_explicit(&bucket->passed_by, memory_order_relaxed) == 0)
            break;
    }
    return false;
}
