#include "decoder/analysis/resident/footprint.h"

enum { WORD_BITS = 64, REGION_WORDS = 16, REGION_STEPS = REGION_WORDS * WORD_BITS };

/* Bounds the work for one event. Allocators give larger blocks straight back to the kernel. */
#define MAX_NOTED_SIZE (UINT64_C(4) << 30)

struct region_bits {
    uint64_t key;
    uint64_t layers[FOOTPRINT_LAYER_COUNT][REGION_WORDS];
};

void footprint_deinit(struct footprint *footprint)
{
    g_clear_pointer(&footprint->regions, g_array_unref);
    number_map_deinit(&footprint->numbers);
    *footprint = (struct footprint){0};
}

static struct region_bits *region_for(struct footprint *footprint, uint64_t key)
{
    uint32_t number = number_map_get(&footprint->numbers, key);
    if (!number) {
        if (!footprint->regions)
            footprint->regions = g_array_new(false, false, sizeof(struct region_bits));
        number = g_array_append_vals(footprint->regions, &(struct region_bits){.key = key}, 1)->len;
        number_map_put(&footprint->numbers, key, number);
    }
    return &g_array_index(footprint->regions, struct region_bits, number - 1);
}

void footprint_add_slowly(struct footprint *footprint, uint64_t address, uint64_t size)
{
    enum footprint_layer layer = footprint_is_own_mapping(address, size) ? FOOTPRINT_MAPPED : FOOTPRINT_KEPT;
    uint64_t step = address >> FOOTPRINT_STEP_SHIFT;
    uint64_t last = (address + CLAMP(size, 1, MAX_NOTED_SIZE) - 1) >> FOOTPRINT_STEP_SHIFT;
    if (layer == FOOTPRINT_KEPT)
        footprint->last_step = step;
    while (step <= last) {
        uint64_t count = MIN(WORD_BITS - step % WORD_BITS, last - step + 1);
        region_for(footprint, step / REGION_STEPS)->layers[layer][step % REGION_STEPS / WORD_BITS] |=
            UINT64_MAX >> (WORD_BITS - count) << step % WORD_BITS;
        step += count;
    }
}

void footprint_inherit(struct footprint *child, const struct footprint *parent)
{
    for (guint index = 0; parent->regions && index < parent->regions->len; index++) {
        const struct region_bits *from = &g_array_index(parent->regions, struct region_bits, index);
        struct region_bits *to = region_for(child, from->key);
        for (enum footprint_layer layer = 0; layer < FOOTPRINT_LAYER_COUNT; layer++)
            for (size_t word = 0; word < REGION_WORDS; word++)
                to->layers[FOOTPRINT_INHERITED][word] |= from->layers[layer][word];
    }
}

bool footprint_has(const struct footprint *footprint, enum footprint_layer layer, uint64_t address)
{
    uint64_t step = address >> FOOTPRINT_STEP_SHIFT;
    uint32_t number = number_map_get(&footprint->numbers, step / REGION_STEPS);
    if (!number)
        return false;
    const struct region_bits *region = &g_array_index(footprint->regions, struct region_bits, number - 1);
    return region->layers[layer][step % REGION_STEPS / WORD_BITS] >> step % WORD_BITS & 1;
}
