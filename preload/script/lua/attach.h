/* Takes up each state of a Lua runtime as it is made. The runtime's functions are patched at their entries,
 * which reaches them however the host was linked. */
#ifndef PRELOAD_SCRIPT_LUA_ATTACH_H
#define PRELOAD_SCRIPT_LUA_ATTACH_H

#include "preload/script/lua/runtime.h"

/* Call it before the runtime's code first runs. */
void lua_attach(struct lua_runtime *runtime);

#endif
