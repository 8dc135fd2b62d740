/* How LuaJIT's interpreter for this processor lays out its frame. */
#ifndef PRELOAD_SCRIPT_LUA_AARCH64_LUAJIT_FRAME_H
#define PRELOAD_SCRIPT_LUA_AARCH64_LUAJIT_FRAME_H

#include <stdint.h>

struct lua_thread;

/* The C stack frame of its interpreter, which traces run on top of. */
struct luajit_c_frame {
    uintptr_t previous; /* of the same thread, with flags */
    const uint32_t *saved_counter;
    const struct lua_thread *thread;
};

#endif
