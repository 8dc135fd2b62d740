/* The debug hook that counts lines. A script or host may set its own: that one gets the events that it asked
 * for, and is what the API reports. New coroutines inherit both, as they would one. */
#ifndef PRELOAD_SCRIPT_LUA_LINE_HOOK_H
#define PRELOAD_SCRIPT_LUA_LINE_HOOK_H

#include "preload/script/lua/runtime.h"

bool line_hook_patch(struct lua_runtime *runtime);

/* After the probe: patches the debug library, if the compiler has inlined the API into it. */
void line_hook_patch_library(struct lua_runtime *runtime);

/* Puts our hook on a thread that lacks it, around the one that it has. */
void line_hook_attach(struct lua_runtime *runtime, uintptr_t thread);

#endif
