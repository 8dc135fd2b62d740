/* Records what LuaJIT's compiler does, through its one handler of trace events. A handler that the script
 * attaches, as `luajit -jv` does, is called from ours. */
#ifndef PRELOAD_SCRIPT_LUA_TRACES_H
#define PRELOAD_SCRIPT_LUA_TRACES_H

#include "preload/script/lua/runtime.h"

bool traces_patch(struct lua_runtime *runtime);

struct trace_location {
    struct script_function *function; /* NULL if unknown */
    uint32_t line;
};

/* Of a running trace, by its luajit_trace_key. */
struct trace_location traces_start(uintptr_t key);

#endif
