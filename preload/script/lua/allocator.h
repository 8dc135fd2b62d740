/* Stands between each Lua state and its allocator. The allocator's own data is passed on as it is, and the
 * host still gets its own function from lua_getallocf. */
#ifndef PRELOAD_SCRIPT_LUA_ALLOCATOR_H
#define PRELOAD_SCRIPT_LUA_ALLOCATOR_H

#include "preload/script/lua/runtime.h"

/* The function to give to Lua in place of `allocator`. */
uintptr_t allocator_wrap(struct lua_runtime *runtime, uintptr_t allocator);

/* For a state that LuaJIT has made with its own allocator. False if this build does not allow it. */
bool allocator_attach(struct lua_runtime *runtime, uintptr_t thread);

/* In a late runtime: puts ours in place of a state's allocator, until the detach. */
void allocator_replace(struct lua_runtime *runtime, const struct lua_global *global, uintptr_t allocator);

/* The same for a state that this thread is using. Cheap if it has been done. */
void allocator_join(struct lua_runtime *runtime, uintptr_t thread);

bool allocator_patch(struct lua_runtime *runtime);

#endif
