#include "preload/script/lua/steps.h"

#include "preload/script/lua/traces.h"

static uint32_t frame_of_c_function(const struct lua_runtime *runtime, struct lua_step step)
{
    uintptr_t address = steps_c_function(step);
    const struct thunk *thunk = thunk_of_function(address);
    if (thunk)
        return 0;
    struct script_function *builtin = lua_builtin_of(runtime, step);
    if (!builtin && lua_step_kind(step) == STEP_FAST)
        builtin = script_function_named("builtin");
    return builtin ? script_frame(SCRIPT_FRAME_BUILTIN, builtin, 0, address - runtime->module->bias)
                   : frames_of_function(address);
}

static uint32_t frame_of(const struct lua_runtime *runtime, struct lua_step step)
{
    uintptr_t value = lua_step_value(step);
    switch (lua_step_kind(step)) {
    case STEP_LINE:
    case STEP_NO_LINE:
        if (runtime->dialect->describe(step.prototype).is_builtin)
            return 0;
        return script_frame(SCRIPT_FRAME_LINE, lua_function_of(runtime->dialect, step.prototype),
                            lua_line_of(runtime->dialect, step), 0);
    case STEP_C_FUNCTION:
    case STEP_FAST:
        return frame_of_c_function(runtime, step);

    case STEP_NATIVE:
        return frames_of_return(value);
    default:
        return script_frame(SCRIPT_FRAME_INTERNAL, script_function_named((const char *)value), 0, 0);
    }
}

/* A trace takes the place of the function that it runs in, unless it started in another. */
static uint32_t push_trace(uint32_t parent, struct lua_step step)
{
    uintptr_t key = lua_step_value(step) ^ steps_trace_mask(step.prototype);
    struct trace_location start = traces_start(key);
    struct script_function *running =
        step.prototype ? lua_function_of(&luajit_dialect, step.prototype) : NULL;
    /* Nothing is known of a trace in a state that an attach has joined. */
    start.function = start.function ?: running;
    if (running && running != start.function)
        parent = stacks_push(parent, script_frame(SCRIPT_FRAME_LINE, running, 0, 0));
    return stacks_push(parent, script_frame(SCRIPT_FRAME_TRACE, start.function, start.line, (uint16_t)key));
}

static __attribute__((noinline)) uint32_t learn_push(struct known_push *known, uint64_t generation,
                                                     const struct lua_runtime *runtime, uint32_t parent,
                                                     struct lua_step step)
{
    uint32_t stack = lua_step_kind(step) == STEP_TRACE ? push_trace(parent, step)
                                                       : stacks_push(parent, frame_of(runtime, step));
    *known = (struct known_push){step.key, parent, stack, generation};
    return stack;
}

uint32_t steps_push(struct lua_scratch *scratch, const struct lua_runtime *runtime, uint32_t parent,
                    struct lua_step step)
{
    uint64_t hash = path_chain_add(step.key, (uint64_t)parent << 20);
    struct known_push *known = &scratch->pushes[hash >> 40 & (PUSH_CACHE_SIZE - 1)];
    if (likely(known->key == step.key && known->parent == parent && known->generation == scratch->generation))
        return known->stack;
    return learn_push(known, scratch->generation, runtime, parent, step);
}
