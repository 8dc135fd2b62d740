/* Records what LuaJIT's compiler does, through its one handler of trace events. A handler that the script
 * attaches, as `luajit -jv` does, is called from ours. */
#ifndef PRELOAD_SCRIPT_LUA_TRACES_H
#define PRELOAD_SCRIPT_LUA_TRACES_H

#include "preload/script/lua/runtime.h"

bool traces_patch(struct lua_runtime *runtime);

/* The frame of a running trace, by its luajit_trace_key. */
uint32_t traces_frame(uintptr_t key);

#endif
