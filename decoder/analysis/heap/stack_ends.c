#include "decoder/analysis/heap/stack_ends.h"

void stack_ends_init(struct stack_ends *ends, const struct places *places, uint32_t kept)
{
    uint32_t count = places->stacks->len;
    *ends = (struct stack_ends){places, kept, g_new0(uint32_t, count), g_new0(uint32_t, count), false};
    for (uint32_t stack = 1; stack < count; stack++) {
        uint32_t parent = places_stack(places, stack).parent;
        ends->depths[stack] = ends->depths[parent] + 1;
        ends->outer[stack] = ends->depths[stack] <= kept ? stack : ends->outer[parent];
    }
}

void stack_ends_deinit(struct stack_ends *ends)
{
    g_free(ends->depths);
    g_free(ends->outer);
}
