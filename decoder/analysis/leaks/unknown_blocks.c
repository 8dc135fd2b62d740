#include "decoder/analysis/leaks/unknown_blocks.h"

#include "decoder/base/compare.h"

enum { GRAIN_SHIFT = 4, GRAINS_PER_WORD = 64, STRETCH_SHIFT = GRAIN_SHIFT + 6 };

/* The places that pointers lead to, a bit for every 16 bytes. */
struct stretch {
    uint64_t start, targets;
};

struct cutter {
    struct block_set *set;
    uint32_t known_count, next_known;
    GArray *stretches; /* struct stretch */
    struct number_map numbers;
    unsigned next_stretch;
};

static void note_target(struct cutter *cutter, uint64_t address)
{
    uint32_t number = number_map_get(&cutter->numbers, address >> STRETCH_SHIFT);
    if (!number) {
        struct stretch stretch = {address >> STRETCH_SHIFT << STRETCH_SHIFT, 0};
        number = g_array_append_val(cutter->stretches, stretch)->len;
        number_map_put(&cutter->numbers, address >> STRETCH_SHIFT, number);
    }
    g_array_index(cutter->stretches, struct stretch, number - 1).targets |=
        UINT64_C(1) << (address >> GRAIN_SHIFT) % GRAINS_PER_WORD;
}

static int compare_stretches(const void *a, const void *b)
{
    const struct stretch *first = a, *second = b;
    return COMPARE(first->start, second->start);
}

/* The first target above `address`, which never falls from call to call. */
static uint64_t next_target(struct cutter *cutter, uint64_t address)
{
    for (; cutter->next_stretch < cutter->stretches->len; cutter->next_stretch++) {
        struct stretch *stretch = &g_array_index(cutter->stretches, struct stretch, cutter->next_stretch);
        for (; stretch->targets; stretch->targets &= stretch->targets - 1) {
            uint64_t target = stretch->start + ((uint64_t)__builtin_ctzll(stretch->targets) << GRAIN_SHIFT);
            if (target > address)
                return target;
        }
    }
    return UINT64_MAX;
}

static void cut_gap(struct cutter *cutter, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint64_t target = next_target(cutter, start), size = MIN(MIN(target, end) - start, BLOCK_MAX_SIZE);
        block_set_add(
            cutter->set,
            (struct set_block){.address = start, .size = size, .origin = BLOCK_UNKNOWN, .site = NO_INDEX});
        start += size;
        if (size == BLOCK_MAX_SIZE)
            return;
    }
}

/* A pool's block may lie in an unknown one, which is then cut around it: the parts still touch through it. */
static void cut_gaps(struct cutter *cutter, uint64_t start, uint64_t end)
{
    for (; cutter->next_known < cutter->known_count && cutter->set->blocks[cutter->next_known].address < end;
         cutter->next_known++) {
        struct set_block known = block_set_at(cutter->set, cutter->next_known);
        cut_gap(cutter, start, known.address);
        start = MAX(start, known.address + MAX(known.size, 1));
        if (start > end)
            return;
    }
    cut_gap(cutter, start, end);
}

void unknown_blocks_add(struct block_set *set, const struct scanned_memory *memory)
{
    struct cutter cutter = {set, set->count, .stretches = g_array_new(false, false, sizeof(struct stretch))};
    struct cursor cursor = scan_cursor(memory->pointers);
    for (struct scanned_pointer pointer = {0}; scan_next_pointer(&cursor, &pointer);)
        note_target(&cutter, pointer.value);
    g_array_sort(cutter.stretches, compare_stretches);
    for (unsigned index = 0; index < memory->ranges->len; index++) {
        const struct range *range = &g_array_index(memory->ranges, struct range, index);
        if (range->rank == SCAN_AREA_ALLOCATOR)
            cut_gaps(&cutter, range->start, range->end);
    }
    number_map_deinit(&cutter.numbers);
    g_array_unref(cutter.stretches);
    block_set_index(set);
}
