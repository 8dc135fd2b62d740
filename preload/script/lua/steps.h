/* Turns steps into the recording's frames and stacks, and remembers the answers. */
#ifndef PRELOAD_SCRIPT_LUA_STEPS_H
#define PRELOAD_SCRIPT_LUA_STEPS_H

#include "preload/script/lua/scratch.h"

/* The address of the function of a STEP_C_FUNCTION or STEP_FAST. */
static inline uintptr_t steps_c_function(struct lua_step step)
{
    return step.key & ((UINT64_C(1) << STEP_FAST_SHIFT) - 1);
}

static inline struct lua_step steps_internal(const char *activity)
{
    return lua_step_of(STEP_INTERNAL, (uintptr_t)activity);
}

static inline uintptr_t steps_trace_mask(const struct lua_prototype *prototype)
{
    return path_chain_add(0, (uintptr_t)prototype) >> (64 - STEP_KIND_SHIFT);
}

/* A trace, by its luajit_trace_key, in the frame of this function. The key stands for both. */
static inline struct lua_step steps_trace(uintptr_t trace, const struct lua_prototype *prototype)
{
    return (struct lua_step){lua_step_of(STEP_TRACE, trace ^ steps_trace_mask(prototype)).key, prototype};
}

uint32_t steps_push(struct lua_scratch *scratch, const struct lua_runtime *runtime, uint32_t parent,
                    struct lua_step step);

/* `first` is the innermost. Cheap for the outer frames that the latest call had too. */
static inline __attribute__((always_inline)) uint32_t
steps_push_all(struct lua_scratch *scratch, const struct lua_runtime *runtime, uint32_t stack,
               const struct lua_step *first, const struct lua_step *end)
{
    size_t depth = 0, known = scratch->latest_parent == stack ? scratch->latest_count : 0;
    scratch->latest_parent = stack;
    for (; end > first && depth < known && scratch->latest[depth].key == end[-1].key; end--)
        stack = scratch->latest[depth++].stack;
    if (end == first && depth > 0)
        return stack;
    for (; end > first; end--, depth++) {
        stack = steps_push(scratch, runtime, stack, end[-1]);
        scratch->latest[depth].key = end[-1].key;
        scratch->latest[depth].stack = stack;
    }
    scratch->latest_count = depth;
    return stack;
}

#endif
