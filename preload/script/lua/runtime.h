/* One copy of a Lua implementation in this process: its API, and what probing found out about its build. */
#ifndef PRELOAD_SCRIPT_LUA_RUNTIME_H
#define PRELOAD_SCRIPT_LUA_RUNTIME_H

#include "preload/script/common/thunk.h"
#include "preload/script/lua/luajit.h"
#include "recorder/modules/module_symbols.h"
#include "recorder/os/os.h"
#include "recorder/scripts/script_frames.h"

/* Every function that is called, patched or told by. Each implementation has only some of them. The last
 * two have no symbols, and are found by the probe. */
/* clang-format off */
#define LUA_API(X) \
    X(lua_newstate) X(luaL_newstate) X(lua_close) X(lua_getallocf) X(lua_setallocf) X(lua_call) \
    X(lua_callk) X(lua_pcall) X(lua_pcallk) X(lua_cpcall) X(lua_resume) X(lua_load) X(lua_loadx) \
    X(lua_sethook) X(lua_gethook) X(lua_gethookmask) X(lua_gethookcount) X(lua_tothread) X(lua_gettop) \
    X(lua_settop) X(lua_type) X(lua_pushvalue) X(lua_pushnil) X(lua_pushstring) X(lua_pushcclosure) \
    X(lua_getfield) X(lua_rawgeti) X(lua_rawseti) X(lua_next) X(lua_insert) X(lua_getupvalue) \
    X(lua_topointer) X(lua_tocfunction) X(lua_tointeger) X(lua_tolstring) X(lua_newthread) X(lua_gc) \
    X(lua_newuserdatauv) X(lua_resetthread) X(lua_closethread) X(lua_setcstacklimit) X(luaJIT_setmode) \
    X(lua_rotate) X(luaL_openselectedlibs) \
    X(luaopen_base) X(luaopen_package) X(luaopen_coroutine) X(luaopen_string) \
    X(luaopen_table) X(luaopen_math) X(luaopen_io) X(luaopen_os) X(luaopen_debug) X(luaopen_utf8) \
    X(luaopen_bit) X(luaopen_ffi) X(luaopen_jit) X(lj_vmevent_prepare) \
    X(debug_sethook) X(debug_gethook)
/* clang-format on */

enum lua_api {
#define LUA_API_ID(name) API_##name,
    LUA_API(LUA_API_ID)
#undef LUA_API_ID
        API_COUNT
};

/* Where the interpreter holds its program counter while it allocates by one chain of native calls. */
struct counter_recipe {
    uint64_t chain;  /* a hash of the return addresses, from the allocator's caller to the interpreter */
    uint32_t offset; /* of the word, from the allocator's struct thunk_call */
    int32_t adjustment;
};

enum { RECIPE_MAX = 16, PROTECTED_CALL_COUNT = 4 };

enum probe_state {
    PROBE_DUE,
    PROBE_FAILED, /* its blocks are recorded with native stacks */
    PROBE_PASSED,
};

struct lua_runtime {
    const struct loaded_module *module; /* NULL while this one is unused */
    const struct lua_dialect *dialect;
    any_function *api[API_COUNT];    /* unpatched */
    struct thunk *thunks[API_COUNT]; /* of those that are patched */
    struct code_range code;          /* its own, within a module that may hold the host's too */

    _Atomic enum probe_state probe;
    size_t main_thread_distance; /* it lies below the global state, in the same block */
    size_t allocator_offset;     /* in the global state */
    size_t error_jump_offset;    /* in a thread, of its innermost protected call's record; 0 in LuaJIT */
    struct counter_recipe recipes[RECIPE_MAX];
    unsigned recipe_count;
    bool hides_counter; /* the recipes could not be found */

    struct luajit_layout layout;
    struct code_range interpreter; /* LuaJIT's */
    uintptr_t c_call_site;         /* where LuaJIT's interpreter returns to from a C function */

    uint64_t foreign_call; /* the step of the builtin by which LuaJIT's FFI calls C */

    bool is_late; /* an attach has joined it, so all that is changed must be changed back */
    struct code_range protected_calls[PROTECTED_CALL_COUNT]; /* lua_pcall and its kin, if it is late */

    bool counts_lines;
    unsigned hook_calls_seen; /* by the probe; see line_hook.c */
    int trace_handler_key;    /* LuaJIT: where its table of event handlers has the one for traces */
};

/* LUA_CALL(runtime, lua_settop, thread, 0) */
#define LUA_CALL(runtime, name, ...) \
    LUA_CALL_PADDED((runtime)->api[API_##name], __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define LUA_CALL_PADDED(function, a, b, c, d, e, f, ...) \
    (function)((uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e), (uintptr_t)(f))

static inline struct lua_runtime *lua_runtime_of(const struct thunk_call *call)
{
    return atomic_load_explicit(&call->thunk->owner, memory_order_relaxed);
}

/* Moves on whenever a step's key may have come to mean something else. */
extern INTERNAL _Atomic uint32_t lua_code_generation;

/* The runtime whose own code holds this address, or NULL. */
const struct lua_runtime *lua_runtime_at(uintptr_t address);

static inline uintptr_t *lua_allocator_word(const struct lua_runtime *runtime,
                                            const struct lua_global *global)
{
    return (uintptr_t *)((uintptr_t)global + runtime->allocator_offset);
}

static inline bool lua_runtime_is_in_protected_call(const struct lua_runtime *runtime, uintptr_t address)
{
    for (size_t i = 0; i < PROTECTED_CALL_COUNT; i++)
        if (code_range_holds(runtime->protected_calls[i], address))
            return true;
    return false;
}

/* What a module's symbols show. Start from zero, show it each symbol, then call lua_runtime_add. */
struct lua_sighting {
    any_function *api[API_COUNT];
    struct code_range code;
};

void lua_sighting_add(struct lua_sighting *sighting, const struct module_symbol *symbol);

static inline bool lua_sighting_is_runtime(const struct lua_sighting *sighting)
{
    return sighting->api[API_lua_newstate] || sighting->api[API_luaL_newstate];
}

/* NULL for a Lua that is not known; that is noted. A later attach gets the same one again. */
struct lua_runtime *lua_runtime_add(const struct loaded_module *module, const struct lua_sighting *sighting);
void lua_runtime_remove(const struct loaded_module *module);

/* Sends every call of a function to `handler`. True too if this runtime lacks the function. */
bool lua_runtime_patch(struct lua_runtime *runtime, enum lua_api function, thunk_handler *handler,
                       uintptr_t detail);

/* Whether it has every function of a list that ends with API_COUNT. */
bool lua_runtime_has(const struct lua_runtime *runtime, const enum lua_api *functions);

/* A thunk of this runtime's as a function, or 0 after noting that there are none left. */
uintptr_t lua_runtime_bind(struct lua_runtime *runtime, thunk_handler *handler, uintptr_t original,
                           uintptr_t detail);

struct script_function *lua_function_of(const struct lua_dialect *dialect,
                                        const struct lua_prototype *prototype);

/* All frames of a thread that is running no trace. */
static inline struct lua_span lua_span_of_thread(const struct lua_dialect *dialect,
                                                 const struct lua_thread *thread)
{
    return (struct lua_span){
        .thread = thread,
        .top = dialect->position(thread),
        .interpreter_frame = dialect->is_luajit ? luajit_c_frame_at(luajit_thread(thread)->c_frame) : NULL,
    };
}

static inline bool lua_is_our_function(const struct luajit_function *function)
{
    return function && function->number == LUAJIT_C_FUNCTION && thunk_of_function(function->c_function);
}

/* The innermost frame of a script, if it is near the top. Otherwise the step has no prototype. */
struct lua_step lua_script_step(const struct lua_dialect *dialect, const struct lua_thread *thread);

/* For a step of the kinds STEP_LINE and STEP_NO_LINE; 0 if unknown. */
uint32_t lua_line_of(const struct lua_dialect *dialect, struct lua_step step);

/* The names of the standard library's functions, by their steps. */
void lua_builtin_add(const struct lua_runtime *runtime, struct lua_step step, const char *name);
struct script_function *lua_builtin_of(const struct lua_runtime *runtime, struct lua_step step);

#endif
