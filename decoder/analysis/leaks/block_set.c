#include "decoder/analysis/leaks/block_set.h"

#include <string.h>

#include "decoder/base/radix_sort.h"
#include "decoder/symbols/ranges.h"
#include "recorder/base/compiler.h"

enum { CLUSTER_GAP = 16 << 20, BLOCKS_PER_BUCKET = 2, BATCH = 64 };

void block_set_drop_index(struct block_set *set)
{
    for (unsigned i = 0; set->clusters && i < set->clusters->len; i++)
        g_free(g_array_index(set->clusters, struct block_cluster, i).firsts);
    g_clear_pointer(&set->clusters, g_array_unref);
    g_clear_pointer(&set->outers, g_free);
}

void block_set_deinit(struct block_set *set)
{
    block_set_drop_index(set);
    g_free(set->blocks);
    g_clear_pointer(&set->labels, g_array_unref);
    number_map_deinit(&set->source_numbers);
    number_map_deinit(&set->label_numbers);
    *set = (struct block_set){0};
}

void block_set_reserve(struct block_set *set, size_t more)
{
    if (set->count + more >= NO_BLOCK)
        g_error("a process has too many blocks");
    set->capacity = (uint32_t)MAX(set->capacity, set->count + more);
    set->blocks = g_renew(struct labelled_block, set->blocks, set->capacity);
}

static uint32_t label_of(struct block_set *set, struct set_block block)
{
    uint64_t source = (uint64_t)block.site << 32 | block.stack, high_size = (uint64_t)block.size >> 32;
    uint32_t number = number_map_get(&set->source_numbers, source);
    if (!number)
        number_map_put(&set->source_numbers, source, number = (uint32_t)set->source_numbers.count + 1);
    uint64_t key = (uint64_t)number << 32 | high_size << 18 | (uint64_t)block.interval << 4 |
                   (uint64_t)block.origin << 2 | (uint64_t)block.is_pool << 1 | block.is_counted;
    if ((number = number_map_get(&set->label_numbers, key)))
        return number - 1;
    if (!set->labels)
        set->labels = g_array_new(false, false, sizeof block);
    block.size = high_size << 32;
    number_map_put(&set->label_numbers, key, g_array_append_val(set->labels, block)->len);
    return set->labels->len - 1;
}

void block_set_add(struct block_set *set, struct set_block block)
{
    if (set->count == set->capacity)
        block_set_reserve(set, set->count / 2 + BATCH);
    set->blocks[set->count++] =
        (struct labelled_block){block.address, (uint32_t)block.size, label_of(set, block)};
}

/* An address is in the set at most twice: as the allocator's, and as a pool's. The outer one goes first. */
static void order_equal_addresses(struct block_set *set)
{
    for (uint32_t i = 1; i < set->count; i++) {
        struct labelled_block *block = &set->blocks[i - 1], first = block[0];
        if (first.address == block[1].address && block_set_at(set, i - 1).is_pool &&
            block_set_at(set, i).size >= block_set_at(set, i - 1).size) {
            block[0] = block[1];
            block[1] = first;
        }
    }
}

static uint64_t stated_end(struct set_block block)
{
    return block.address + MAX(block.size, 1);
}

static void find_outers(struct block_set *set)
{
    for (uint32_t i = 1; i < set->count; i++) {
        uint32_t outer = i - 1;
        while (outer != NO_BLOCK && stated_end(block_set_at(set, outer)) <= set->blocks[i].address)
            outer = set->outers ? set->outers[outer] : NO_BLOCK;
        if (outer != NO_BLOCK && !set->outers)
            set->outers = memset(g_new(uint32_t, set->count), 0xff, set->count * sizeof(uint32_t));
        if (outer != NO_BLOCK)
            set->outers[i] = outer;
    }
}

static void add_cluster(struct block_set *set, uint32_t first, uint32_t end)
{
    struct block_cluster cluster = {.start = set->blocks[first].address};
    uint64_t span = set->blocks[end - 1].address - cluster.start;
    while (span >> cluster.shift > (end - first) / BLOCKS_PER_BUCKET)
        cluster.shift++;
    cluster.bucket_count = (span >> cluster.shift) + 1;
    cluster.firsts = g_new(uint32_t, cluster.bucket_count + 1);
    for (uint64_t bucket = 0; bucket <= cluster.bucket_count; bucket++) {
        while (first < end && (set->blocks[first].address - cluster.start) >> cluster.shift < bucket)
            first++;
        cluster.firsts[bucket] = first;
    }
    g_array_append_val(set->clusters, cluster);
}

void block_set_index(struct block_set *set)
{
    block_set_drop_index(set);
    radix_sort(set->blocks, set->count, sizeof *set->blocks, offsetof(struct labelled_block, address));
    order_equal_addresses(set);
    find_outers(set);
    set->clusters = g_array_new(false, false, sizeof(struct block_cluster));
    for (uint32_t first = 0, end = 1; end <= set->count; end++) {
        if (end == set->count || set->blocks[end].address - set->blocks[end - 1].address > CLUSTER_GAP) {
            add_cluster(set, first, end);
            first = end;
        }
    }
}

/* glibc rounds up to 16 bytes less its header of 8, and gives 16 more rather than leave them over. Other
 * allocators have four or more sizes to each doubling. */
uint64_t block_set_end_of(const struct block_set *set, uint32_t index)
{
    const struct set_block block = block_set_at(set, index);
    if (likely(set->slack == SLACK_NONE) || block.is_pool || block.origin == BLOCK_UNKNOWN)
        return stated_end(block);
    uint64_t size = MAX(block.size, 16);
    if (set->slack == SLACK_OF_GLIBC)
        return block.address + round_up(size + 8, 16) - 8 + 16;
    return block.address + round_up(size, MAX((UINT64_C(1) << (63 - __builtin_clzll(size - 1))) / 4, 16));
}

/* `block` is the last that starts at or before the address. */
static inline uint32_t innermost_from(const struct block_set *set, uint32_t block, uint64_t address)
{
    while (block != NO_BLOCK && address >= block_set_end_of(set, block))
        block = set->outers ? set->outers[block] : NO_BLOCK;
    return block;
}

/* NULL for an address before all blocks. */
static inline const uint32_t *bucket_of(const struct block_set *set, uint64_t address)
{
    size_t number = addresses_up_to(set->clusters, address);
    if (number == 0)
        return NULL;
    const struct block_cluster *cluster = &g_array_index(set->clusters, struct block_cluster, number - 1);
    return &cluster->firsts[MIN((address - cluster->start) >> cluster->shift, cluster->bucket_count - 1)];
}

static inline uint32_t last_starting_by(const struct block_set *set, const uint32_t *bucket, uint64_t address)
{
    if (!bucket)
        return NO_BLOCK;
    uint32_t low = bucket[0], high = bucket[1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (set->blocks[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}

uint32_t block_set_find(const struct block_set *set, uint64_t address)
{
    return innermost_from(set, last_starting_by(set, bucket_of(set, address), address), address);
}

uint32_t block_set_find_near(const struct block_set *set, uint64_t address, uint32_t *hint)
{
    enum { NEAR = 3 };
    for (uint32_t block = *hint;
         block - *hint < NEAR && block < set->count && set->blocks[block].address <= address; block++)
        if (block + 1 == set->count || set->blocks[block + 1].address > address)
            return innermost_from(set, *hint = block, address);
    *hint = last_starting_by(set, bucket_of(set, address), address);
    return innermost_from(set, *hint, address);
}

void block_set_find_many(const struct block_set *set, const uint64_t *addresses, uint32_t *found,
                         size_t count)
{
    for (size_t first = 0; first < count; first += BATCH) {
        const uint32_t *buckets[BATCH];
        size_t size = MIN(BATCH, count - first);
        for (size_t i = 0; i < size; i++)
            __builtin_prefetch(buckets[i] = bucket_of(set, addresses[first + i]));
        for (size_t i = 0; i < size; i++) {
            if (buckets[i]) {
                __builtin_prefetch(set->blocks + buckets[i][0]);
                __builtin_prefetch(set->blocks + buckets[i][1]);
            }
        }
        for (size_t i = 0; i < size; i++) {
            uint64_t address = addresses[first + i];
            found[first + i] = innermost_from(set, last_starting_by(set, buckets[i], address), address);
        }
    }
}
