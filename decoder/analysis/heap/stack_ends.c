#include "decoder/analysis/heap/stack_ends.h"

void stack_ends_init(struct stack_ends *ends, const struct interned *interned, uint32_t kept)
{
    uint32_t count = interned->stacks->len;
    *ends = (struct stack_ends){interned, kept, g_new0(uint32_t, count), g_new0(uint32_t, count), false};
    for (uint32_t stack = 1; stack < count; stack++) {
        uint32_t parent = interned_stack(interned, stack).parent;
        ends->depths[stack] = ends->depths[parent] + 1;
        ends->outer[stack] = ends->depths[stack] <= kept ? stack : ends->outer[parent];
    }
}

void stack_ends_deinit(struct stack_ends *ends)
{
    g_free(ends->depths);
    g_free(ends->outer);
}
