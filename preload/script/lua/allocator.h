/* Stands between each Lua state and its allocator. The allocator's own data is passed on as it is, and the
 * host still gets its own function from lua_getallocf. */
#ifndef PRELOAD_SCRIPT_LUA_ALLOCATOR_H
#define PRELOAD_SCRIPT_LUA_ALLOCATOR_H

#include "preload/script/lua/runtime.h"

/* The function to give to Lua in place of `allocator`. */
uintptr_t allocator_wrap(struct lua_runtime *runtime, uintptr_t allocator);

/* For a state that LuaJIT has made with its own allocator. False if this build does not allow it. */
bool allocator_attach(struct lua_runtime *runtime, uintptr_t thread);

bool allocator_patch(struct lua_runtime *runtime);

#endif
