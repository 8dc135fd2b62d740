/* Calls into Lua that were open before an attach. They have no entry, and may never return, so their Lua
 * threads are looked for on the C stack. */
#ifndef PRELOAD_SCRIPT_LUA_OPEN_CALLS_H
#define PRELOAD_SCRIPT_LUA_OPEN_CALLS_H

#include "preload/script/lua/entry.h"
#include "recorder/format/attach_protocol.h"

enum { OPEN_THREAD_MAX = 32 };

/* Such calls only ever end, so the innermost one's stack pointer stands for all that are left. */
struct open_threads {
    uintptr_t innermost;
    size_t count;
    const struct lua_thread *threads[OPEN_THREAD_MAX]; /* innermost first */
};

/* While attaching: the states that any thread is running. They may go at any moment, so the visitor must not
 * read them. */
typedef void state_visitor(struct lua_runtime *runtime, const struct lua_global *global, uintptr_t allocator);
void open_calls_visit_states(struct lua_runtime *runtime, const struct attach_request *request,
                             state_visitor *visit);

/* For all but LuaJIT: fills in the rest from `innermost` and this part of the thread's own stack. */
void open_calls_find_threads(const struct lua_runtime *runtime, const uintptr_t *low, const uintptr_t *high,
                             struct open_threads *open);

/* In the allocator: sets lua_presence to the state that has called it, as an entry would have. */
void open_calls_find_presence(const struct thunk_call *call);

#endif
