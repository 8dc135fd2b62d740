/* Takes up each state of a Lua runtime as it is made. The runtime's functions are patched at their entries,
 * which reaches them however the host was linked. */
#ifndef PRELOAD_SCRIPT_LUA_ATTACH_H
#define PRELOAD_SCRIPT_LUA_ATTACH_H

#include "preload/script/lua/runtime.h"
#include "recorder/format/attach_protocol.h"

/* Call it before the runtime's code first runs. False if it is left alone. */
bool lua_attach(struct lua_runtime *runtime);

/* With image_is_attaching. States that no thread is running are taken up at their next entry. */
void lua_attach_running(struct lua_runtime *runtime, const struct attach_request *request);

#endif
