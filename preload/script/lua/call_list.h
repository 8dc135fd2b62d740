/* What Lua 5.3 and 5.4 have in common: a thread's calls are a linked list, and their values are alike. */
#ifndef PRELOAD_SCRIPT_LUA_CALL_LIST_H
#define PRELOAD_SCRIPT_LUA_CALL_LIST_H

#include "preload/script/lua/dialect.h"
#include "recorder/os/os.h"

enum { TAG_LUA_CLOSURE = 0x46, TAG_C_FUNCTION = 0x16, TAG_C_CLOSURE = 0x66, TAG_THREAD = 8 };

struct closure {
    LUA_OBJECT_HEADER;
    const void *gray_list;
    union {
        uintptr_t c_function;
        const struct lua_prototype *prototype;
    };
};

struct value {
    union {
        const struct closure *closure;
        uintptr_t c_function;
    };
    uint8_t tag;
};

/* How a call and a thread start. */
struct call {
    uintptr_t function, top;
    const struct call *previous, *next;
};

struct thread_head {
    LUA_OBJECT_HEADER;
    uintptr_t top;
    const struct lua_global *global;
    const struct call *call;
};

static inline const struct thread_head *call_list_head(const void *thread)
{
    return thread;
}

static inline bool call_list_is_thread(const void *object)
{
    return call_list_head(object)->tag == TAG_THREAD;
}

static inline const struct lua_global *call_list_global(const struct lua_thread *thread)
{
    return call_list_head(thread)->global;
}

static inline uintptr_t call_list_position(const struct lua_thread *thread)
{
    return (uintptr_t)call_list_head(thread)->call;
}

static inline const struct lua_prototype *call_list_prototype_of(const void *function)
{
    return ((const struct closure *)function)->prototype;
}

static inline bool call_list_fits(const struct thread_head *thread, uintptr_t stack, const void *function)
{
    const struct value *top = (const struct value *)thread->top - 1;
    return (uintptr_t)(top - 1) == stack && os_is_readable(top) && top->closure == function &&
           top->tag == TAG_LUA_CLOSURE && os_is_readable(thread->call) && thread->call->function == stack;
}

typedef const struct value *call_function_reader(const struct lua_thread *thread, const struct call *call);

/* `running` is NULL where the call's own record of its instruction holds. */
typedef struct lua_step call_step_reader(const struct lua_prototype *prototype, const struct call *call,
                                         const uint32_t *running);

static ALWAYS_INLINE struct lua_step *call_list_read(const struct lua_span *span, struct lua_step *next,
                                                     struct lua_step *limit,
                                                     call_function_reader *function_of,
                                                     call_step_reader *step_of)
{
    const uint32_t *running = span->running;
    for (const struct call *call = (const struct call *)span->top;
         (uintptr_t)call != span->bottom && call->previous && next < limit; call = call->previous) {
        const struct value *function = function_of(span->thread, call);
        if (function->tag == TAG_LUA_CLOSURE)
            *next++ = step_of(function->closure->prototype, call, running);
        else if (function->tag == TAG_C_FUNCTION)
            *next++ = lua_step_of(STEP_C_FUNCTION, function->c_function);
        else if (function->tag == TAG_C_CLOSURE)
            *next++ = lua_step_of(STEP_C_FUNCTION, function->closure->c_function);
        running = NULL;
    }
    return next;
}

#endif
