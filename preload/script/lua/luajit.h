/* The structures of LuaJIT 2.1 with 64-bit references, as far as they are read. The offsets within its global
 * state differ between builds, and are found by probe.c. */
#ifndef PRELOAD_SCRIPT_LUA_LUAJIT_H
#define PRELOAD_SCRIPT_LUA_LUAJIT_H

#include "luajit_frame.h"
#include "preload/script/lua/dialect.h"

static inline const struct luajit_c_frame *luajit_c_frame_at(uintptr_t flagged)
{
    return (const struct luajit_c_frame *)(flagged & ~(uintptr_t)3);
}

struct luajit_thread {
    LUA_OBJECT_HEADER;
    const struct lua_global *global;
    const void *gray_list;
    uintptr_t base, top, stack_end, stack;
    const void *open_upvalues, *environment;
    uintptr_t c_frame;
};

static inline const struct luajit_thread *luajit_thread(const struct lua_thread *thread)
{
    return (const struct luajit_thread *)thread;
}

bool luajit_is_thread(const void *object);

enum { LUAJIT_LUA_FUNCTION, LUAJIT_C_FUNCTION };

struct luajit_function {
    LUA_OBJECT_HEADER;
    uint8_t number; /* one of the two above, or else a builtin's own */
    const void *environment, *gray_list;
    const uint32_t *code;
    uintptr_t c_function;
};

/* NULL for a value of any other type. */
const struct luajit_function *luajit_function_in(uint64_t value);

struct lua_step *luajit_read_stack(const struct lua_span *span, struct lua_step *next,
                                   struct lua_step *limit);

/* For a function of any kind; a Lua function's has no line. */
struct lua_step luajit_step_of(const struct luajit_function *function);

/* The start of its global state. */
struct luajit_allocator {
    uintptr_t function, data;
};

struct luajit_running {
    const struct lua_thread *thread; /* may be one that has stopped, or NULL */
    uintptr_t trace_base;            /* stands in for the thread's base while a trace runs; else 0 */
};

struct luajit_layout {
    size_t thread_offset, trace_base_offset, activity_offset;
    /* An activity is a trace's number, or negative. Those below this one rebuild or compile the stack. */
    int32_t collecting;
    int32_t interpreting; /* those below this one are not running Lua code */
};

static inline struct luajit_running luajit_running(const struct luajit_layout *layout,
                                                   const struct lua_global *global)
{
    return (struct luajit_running){
        *(const struct lua_thread *const *)((const char *)global + layout->thread_offset),
        *(const uintptr_t *)((const char *)global + layout->trace_base_offset)};
}

static inline int32_t luajit_activity(const struct luajit_layout *layout, const struct lua_global *global)
{
    return *(const int32_t *)((const char *)global + layout->activity_offset);
}

static inline uintptr_t luajit_trace_key(const struct lua_global *global, uint32_t number)
{
    return (uintptr_t)global >> 3 << 16 | (uint16_t)number;
}

/* Whether a line event before `instruction`, in a frame that did not have the previous event, only says that
 * a call has returned to the middle of its line. */
bool luajit_resumes_line(const struct lua_prototype *prototype, uint32_t instruction);

/* Whether a loop leads back to the first instruction. */
bool luajit_loops_to_start(const struct lua_prototype *prototype);

#endif
