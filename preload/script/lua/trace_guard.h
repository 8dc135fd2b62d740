/* Keeps LuaJIT from failing merely because trace events have a handler.
 *
 * To locate an abort, builds from before September 2023 search the thread's stack for a Lua function. They
 * run off its bottom if there is none, as after `return error()` in a coroutine's body. And every build
 * raises an error or complains aloud if the stack has too few free slots for the handler. */
#ifndef PRELOAD_SCRIPT_LUA_TRACE_GUARD_H
#define PRELOAD_SCRIPT_LUA_TRACE_GUARD_H

#include "preload/script/lua/runtime.h"

#define TRACE_HANDLERS "_VMEVENTS" /* in the registry */

/* After false, no handler may be attached. */
bool trace_guard_patch(struct lua_runtime *runtime);

/* The first thing that our handler does. A search that found nothing gives the thread as its function. */
void trace_guard_end(uintptr_t thread);

#endif
