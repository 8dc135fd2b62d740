#include "recorder/heap/live_table.h"

#include "recorder/base/hash.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/recording.h"

enum {
    NEIGHBOURS_SHIFT = 7, /* addresses this close share a bucket */
    STRETCH_SHIFT = 18,   /* and this close, a run of buckets, so that the table is as local as the heap */
    LOCAL_PROBES = 2,
    CROWDED_PROBES = 64,
    MOST_PROBES = 4096,
    LEAST_BYTES = 1 << 20,
    MOST_BYTES = 512 << 20
};

struct live_tables live_tables;

static bool has_close_blocks;
static _Atomic bool is_in_use;

static void choose_homes(void)
{
    uint64_t ignored = has_close_blocks ? 0 : (1 << SMALL_HOME_SHIFT) - 1;
    live_tables.small.scatter_mask = live_tables.small.address_mask & ~ignored;
}

void live_table_expect_close_blocks(void)
{
    has_close_blocks = true;
    if (!is_in_use && (__libc_single_threaded || !recording_gate.kinds))
        choose_homes();
}

static void start_general_table(uint64_t bytes)
{
    /* Under a limit on address space, a smaller table only goes over to sampling sooner. */
    while (bytes > 0 && !(live_tables.buckets = memory_map_pages(bytes)))
        bytes = bytes > LEAST_BYTES ? bytes / 2 : 0;
    live_tables.bucket_count = bytes / sizeof *live_tables.buckets;
}

/* It only saves time, so it leaves scarce address space alone. */
static void start_small_blocks(uint64_t bytes)
{
    _Atomic uint64_t *words = memory_is_scarce() ? NULL : os_map_from_system(bytes);
    uint64_t last_index = bytes / sizeof *words - 1;
    if (words)
        live_tables.small =
            (struct small_blocks){words, last_index, SMALL_ADDRESSES & ~(last_index << SMALL_HOME_SHIFT), 0};
    choose_homes();
}

bool live_table_start(uint64_t bytes, bool has_small_blocks)
{
    struct live_tables old = live_tables;
    live_tables = (struct live_tables){0};
    is_in_use = false;
    if (old.buckets)
        os_unmap(old.buckets, old.bucket_count * sizeof *old.buckets);
    if (old.small.words)
        os_unmap((void *)old.small.words, (old.small.last_index + 1) * sizeof *old.small.words);
    if (!bytes)
        return true;
    bytes = bytes < MOST_BYTES ? UINT64_C(1) << cpu_top_bit(bytes) : MOST_BYTES;
    start_general_table(bytes);
    if (live_tables.buckets && has_small_blocks)
        start_small_blocks(bytes / 2);
    return live_tables.buckets != NULL;
}

bool live_table_empty(void)
{
    const struct small_blocks *small = &live_tables.small;
    is_in_use = false;
    choose_homes();
    return live_tables.buckets &&
           memory_discard_pages(live_tables.buckets,
                                live_tables.bucket_count * sizeof *live_tables.buckets) &&
           (!small->words ||
            memory_discard_pages((void *)small->words, (small->last_index + 1) * sizeof *small->words));
}

uint64_t live_table_capacity(void)
{
    return live_tables.bucket_count * (LIVE_BUCKET_SLOTS - 1);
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
    return &live_tables.buckets[index & (live_tables.bucket_count - 1)];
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

static enum live_table_result add_to_general_table(uint64_t address, const struct live_block *block)
{
    uint64_t key = key_for(address, block->is_pool);
    for (uint64_t step = 0; step < MOST_PROBES; step++) {
        struct live_bucket *bucket = bucket_at(key, step);
        for (unsigned empty = slots_holding(bucket, 0); empty; empty &= empty - 1) {
            int slot = __builtin_ctz(empty);
            if (!shared_word_replace(&bucket->keys[slot], 0, key))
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

static bool take_from_general_table(uint64_t address, bool is_pool, struct live_block *block)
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

static inline bool has_home(uint64_t address, bool is_pool)
{
    return live_table_has_small_blocks() && !is_pool && !(address & ~SMALL_ADDRESSES);
}

static inline uint64_t spilled_from_home(uint64_t address)
{
    return atomic_load_explicit(live_table_home(address), memory_order_relaxed) & SMALL_SPILLED_MAX;
}

static void count_spilled(uint64_t address, int change)
{
    _Atomic uint64_t *home = live_table_home(address);
    for (uint64_t word; ((word = *home) & SMALL_SPILLED_MAX) != SMALL_SPILLED_MAX;)
        if (shared_word_replace(home, word, word + (uint64_t)change))
            return;
}

enum live_table_result live_table_add(uint64_t address, const struct live_block *block)
{
    if (unlikely(!atomic_load_explicit(&is_in_use, memory_order_relaxed)))
        is_in_use = true;
    if (has_home(address, block->is_pool)) {
        if (block->first_interval && live_table_add_small(address, block, spilled_from_home(address)))
            return LIVE_TABLE_ADDED;
        count_spilled(address, 1);
    }
    return add_to_general_table(address, block);
}

bool live_table_take(uint64_t address, bool is_pool, struct live_block *block)
{
    if (!has_home(address, is_pool))
        return take_from_general_table(address, is_pool, block);
    uint64_t word = live_table_take_small(address);
    if (word) {
        *block = live_table_small_block(word);
        return true;
    }
    if (!spilled_from_home(address) || !take_from_general_table(address, false, block))
        return false;
    count_spilled(address, -1);
    return true;
}
