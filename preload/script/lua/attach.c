#include "preload/script/lua/attach.h"

#include "preload/script/lua/allocator.h"
#include "preload/script/lua/entry.h"
#include "preload/script/lua/line_hook.h"
#include "preload/script/lua/probe.h"
#include "preload/script/lua/source.h"
#include "preload/script/lua/splice.h"
#include "preload/script/lua/traces.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

static bool takes_state(struct lua_runtime *runtime)
{
    return recording_of(RECORDED_SCRIPTS) >= RECORDING_PAUSED && probe_settle(runtime);
}

static uintptr_t start_counting(struct lua_runtime *runtime, uintptr_t thread)
{
    if (thread && runtime->counts_lines && runtime->probe == PROBE_PASSED)
        line_hook_attach(runtime, thread);
    return thread;
}

static uintptr_t on_new_lua_state(uintptr_t allocator, uintptr_t data, uintptr_t third, uintptr_t fourth,
                                  struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    if (takes_state(runtime) && runtime->probe == PROBE_PASSED)
        allocator = allocator_wrap(runtime, allocator);
    return start_counting(runtime, thunk_call_original(call, allocator, data, third, fourth));
}

/* LuaJIT makes its own allocator along with the state. One of these calls may lead to the other. */
static uintptr_t on_new_luajit_state(uintptr_t allocator, uintptr_t data, uintptr_t third, uintptr_t fourth,
                                     struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    bool takes = takes_state(runtime);
    /* Any other value stands for its own allocator. */
    if (takes && call->thunk->detail == API_lua_newstate && modules_find(allocator) &&
        !code_range_holds(runtime->code, allocator))
        allocator = allocator_wrap(runtime, allocator);
    uintptr_t thread = thunk_call_original(call, allocator, data, third, fourth);
    if (takes && thread && !allocator_attach(runtime, thread))
        problem_note(true, "the allocator of the LuaJIT in %s could not be hooked", runtime->module->path);
    return start_counting(runtime, thread);
}

static bool patch_new_state(struct lua_runtime *runtime)
{
    if (!runtime->dialect->is_luajit)
        return lua_runtime_patch(runtime, API_lua_newstate, on_new_lua_state, 0);
    return lua_runtime_patch(runtime, API_lua_newstate, on_new_luajit_state, API_lua_newstate) &&
           lua_runtime_patch(runtime, API_luaL_newstate, on_new_luajit_state, API_luaL_newstate);
}

static void patch_for_coverage(struct lua_runtime *runtime)
{
    if (runtime->dialect->is_luajit && !(image_settings.named & RECORDED_COVERAGE)) {
        problem_note(false, "LuaJIT's lines were not counted, as that stops its compiler; "
                            "LIBTRACE_RECORD=scripts,coverage counts them");
        return;
    }
    runtime->counts_lines = line_hook_patch(runtime);
    if (!runtime->counts_lines)
        problem_note(false, "the lines of scripts in %s were not counted: it takes no debug hook",
                     runtime->module->path);
}

void lua_attach(struct lua_runtime *runtime)
{
    bool is_luajit = runtime->dialect->is_luajit;
    /* Until the last of these, the others only pass their calls on. */
    if (!lua_entries_patch(runtime) || !allocator_patch(runtime) || !patch_new_state(runtime)) {
        problem_note(is_luajit, "the %s in %s was left alone", runtime->dialect->name, runtime->module->path);
        return;
    }
    source_patch(runtime);
    if (is_luajit && !traces_patch(runtime))
        problem_note(false, "the traces of the LuaJIT in %s could not be followed", runtime->module->path);
    if (image_settings.recorded & RECORDED_COVERAGE)
        patch_for_coverage(runtime);
    stacks_set_splicer(splice_native);
}
