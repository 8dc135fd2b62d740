#include "recorder/heap/live_table.h"

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "recorder/base/hash.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

enum {
    BUCKET_SLOTS = 3,
    NEIGHBOURS_SHIFT = 7, /* addresses this close share a bucket */
    STRETCH_SHIFT = 18,   /* and this close, a run of buckets, so that the table is as local as the heap */
    LOCAL_PROBES = 2,
    CROWDED_PROBES = 64,
    MOST_PROBES = 4096,
    LEAST_BYTES = 1 << 20,
    MOST_BYTES = 512 << 20,
    SIZE_SHIFT = 24,
    RESETS_SHIFT = 1
};

#define POOL_KEY (UINT64_C(1) << 63)

/* One cache line. There are no tombstones: `passed_by` counts the keys that went on to a later bucket. */
struct bucket {
    _Atomic uint64_t keys[BUCKET_SLOTS];
    uint64_t details[BUCKET_SLOTS]; /* size, resets and first_interval */
    uint32_t stacks[BUCKET_SLOTS];
    _Atomic uint32_t passed_by;
};

static struct bucket *buckets;
static uint64_t bucket_count;

bool live_table_start(uint64_t bytes)
{
    if (buckets)
        os_unmap(buckets, bucket_count * sizeof *buckets);
    bytes = bytes < MOST_BYTES ? bytes : MOST_BYTES;
    bucket_count = bytes ? (UINT64_C(1) << (63 - __builtin_clzll(bytes))) / sizeof *buckets : 0;
    buckets = NULL;
    /* Under a limit on address space, a smaller table only goes over to sampling sooner. */
    while (bucket_count > 0 && !(buckets = memory_map_pages(bucket_count * sizeof *buckets)))
        bucket_count = bucket_count * sizeof *buckets > LEAST_BYTES ? bucket_count / 2 : 0;
    return buckets || !bytes;
}

uint64_t live_table_capacity(void)
{
    return bucket_count * (BUCKET_SLOTS - 1);
}

static inline uint64_t mix(uint64_t value)
{
    value *= HASH_FACTOR;
    return (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 24;
}

static inline uint64_t key_for(uint64_t address, bool is_pool)
{
    return is_pool ? address ^ POOL_KEY : address;
}

/* The first choices keep neighbours together. Later ones scatter, so that a dense heap cannot pile up. */
static inline struct bucket *bucket_at(uint64_t key, uint64_t step)
{
    uint64_t index = step < LOCAL_PROBES
                         ? mix((key >> STRETCH_SHIFT) * LOCAL_PROBES + step) + (key >> NEIGHBOURS_SHIFT)
                         : mix(key + mix(step));
    return &buckets[index & (bucket_count - 1)];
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
static inline unsigned slots_holding(const struct bucket *bucket, uint64_t key)
{
    unsigned found = 0;
#pragma GCC unroll 3
    for (int slot = 0; slot < BUCKET_SLOTS; slot++)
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
        struct bucket *bucket = bucket_at(key, step);
        for (unsigned empty = slots_holding(bucket, 0); empty; empty &= empty - 1) {
            int slot = __builtin_ctz(empty);
            if (!claim(&bucket->keys[slot], key))
                continue;
            bucket->details[slot] =
                block->size << SIZE_SHIFT | (uint64_t)block->resets << RESETS_SHIFT | block->first_interval;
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
        struct bucket *bucket = bucket_at(key, step);
        unsigned found = slots_holding(bucket, key);
        if (found) {
            int slot = __builtin_ctz(found);
            uint64_t details = bucket->details[slot];
            *block = (struct live_block){
                .size = details >> SIZE_SHIFT,
                .stack = bucket->stacks[slot],
                .resets = (details & ((1 << SIZE_SHIFT) - 1)) >> RESETS_SHIFT,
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
