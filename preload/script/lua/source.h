/* Watches the text of scripts as Lua loads them, for the names of their functions. Lua itself knows a
 * function only by what its caller calls it, which is "callback" or, after a tail call, another function's
 * name. */
#ifndef PRELOAD_SCRIPT_LUA_SOURCE_H
#define PRELOAD_SCRIPT_LUA_SOURCE_H

#include "preload/script/lua/runtime.h"

bool source_patch(struct lua_runtime *runtime);

#endif
