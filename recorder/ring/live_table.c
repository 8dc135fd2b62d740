#include "recorder/ring/live_table.h"

#include <stdatomic.h>
#include <sys/single_threaded.h>

#include "recorder/os/os.h"

enum {
    BUCKET_SLOTS = 3,
    NEIGHBOURS_SHIFT = 7, /* addresses this close share a bucket */
    STRETCH_SHIFT = 18,   /* and this close, a run of buckets, so that the table is as local as the heap */
    CROWDED_PROBES = 64,
    MOST_PROBES = 4096,
    MOST_BYTES = 512 << 20,
    SIZE_SHIFT = 24,
    RESETS_SHIFT = 1
};

#define POOL_KEY (UINT64_C(1) << 63)

/* One cache line. A count of those that went on to a later bucket takes the place of tombstones. */
struct bucket {
    _Atomic uint64_t keys[BUCKET_SLOTS];
    uint64_t details[BUCKET_SLOTS]; /* size, resets and first_interval */
    uint32_t stacks[BUCKET_SLOTS];
    _Atomic uint32_t passed_by;
};

static struct bucket *buckets;
static uint64_t bucket_count;

struct probe {
    uint64_t key, first, stride;
};

bool live_table_start(uint64_t bytes)
{
    if (buckets)
        os_unmap(buckets, bucket_count * sizeof *buckets);
    bytes = bytes < MOST_BYTES ? bytes : MOST_BYTES;
    bucket_count = bytes ? (UINT64_C(1) << (63 - __builtin_clzll(bytes))) / sizeof *buckets : 0;
    buckets = bytes ? os_map(bucket_count * sizeof *buckets) : NULL;
    return buckets || !bytes;
}

uint64_t live_table_capacity(void)
{
    return bucket_count * (BUCKET_SLOTS - 1);
}

static inline struct probe probe_for(uint64_t address, bool is_pool)
{
    uint64_t key = is_pool ? address ^ POOL_KEY : address;
    uint64_t hash = (key >> STRETCH_SHIFT) * UINT64_C(0x9e3779b97f4a7c15) >> 20;
    return (struct probe){key, (key >> NEIGHBOURS_SHIFT) + hash, ((hash >> 20) + (key >> 3 & 15) * 4094) | 1};
}

static inline struct bucket *bucket_at(struct probe probe, uint64_t step)
{
    return &buckets[(probe.first + step * probe.stride) & (bucket_count - 1)];
}

/* One instruction is enough against a signal handler; the bus lock is for other threads. */
static inline bool claim(_Atomic uint64_t *slot, uint64_t key)
{
    uint64_t seen = 0;
    if (!__libc_single_threaded)
        return atomic_compare_exchange_strong(slot, &seen, key);
    __asm__ volatile("cmpxchgq %2, %1" : "+a"(seen), "+m"(*(uint64_t *)slot) : "r"(key) : "cc", "memory");
    return seen == 0;
}

static void count_passing(struct probe probe, uint64_t steps, int change)
{
    for (uint64_t step = 0; step < steps; step++)
        atomic_fetch_add_explicit(&bucket_at(probe, step)->passed_by, (uint32_t)change, memory_order_relaxed);
}

enum live_table_result live_table_add(uint64_t address, const struct ring_block *block)
{
    struct probe probe = probe_for(address, block->is_pool);
    for (uint64_t step = 0; step < MOST_PROBES; step++) {
        struct bucket *bucket = bucket_at(probe, step);
        for (int slot = 0; slot < BUCKET_SLOTS; slot++) {
            if (atomic_load_explicit(&bucket->keys[slot], memory_order_relaxed) != 0 ||
                !claim(&bucket->keys[slot], probe.key))
                continue;
            bucket->details[slot] =
                block->size << SIZE_SHIFT | (uint64_t)block->resets << RESETS_SHIFT | block->first_interval;
            bucket->stacks[slot] = block->stack;
            count_passing(probe, step, 1);
            return step < CROWDED_PROBES ? LIVE_TABLE_ADDED : LIVE_TABLE_CROWDED;
        }
    }
    return LIVE_TABLE_FULL;
}

bool live_table_take(uint64_t address, bool is_pool, struct ring_block *block)
{
    struct probe probe = probe_for(address, is_pool);
    for (uint64_t step = 0; probe.key != 0 && step < MOST_PROBES; step++) {
        struct bucket *bucket = bucket_at(probe, step);
        for (int slot = 0; slot < BUCKET_SLOTS; slot++) {
            if (atomic_load_explicit(&bucket->keys[slot], memory_order_relaxed) != probe.key)
                continue;
            uint64_t details = bucket->details[slot];
            *block = (struct ring_block){
                .size = details >> SIZE_SHIFT,
                .stack = bucket->stacks[slot],
                .resets = (details & ((1 << SIZE_SHIFT) - 1)) >> RESETS_SHIFT,
                .is_pool = is_pool,
                .first_interval = details & 1,
            };
            atomic_store_explicit(&bucket->keys[slot], 0, memory_order_release);
            count_passing(probe, step, -1);
            return true;
        }
        if (atomic_load_explicit(&bucket->passed_by, memory_order_relaxed) == 0)
            break;
    }
    return false;
}
