#include "preload/script/lua/attach.h"

#include "preload/script/lua/allocator.h"
#include "preload/script/lua/entry.h"
#include "preload/script/lua/line_hook.h"
#include "preload/script/lua/open_calls.h"
#include "preload/script/lua/probe.h"
#include "preload/script/lua/source.h"
#include "preload/script/lua/splice.h"
#include "preload/script/lua/traces.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

static bool takes_state(struct lua_runtime *runtime)
{
    return recording_of(RECORDED_SCRIPTS) >= RECORDING_PAUSED && probe_ensure_done(runtime);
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

static uintptr_t on_new_late_state(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                                   struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    bool takes = takes_state(runtime);
    uintptr_t thread = thunk_call_original(call, first, second, third, fourth);
    if (takes)
        allocator_join(runtime, thread);
    return thread;
}

static bool patch_new_state(struct lua_runtime *runtime)
{
    if (runtime->is_late)
        return lua_runtime_patch(runtime, API_lua_newstate, on_new_late_state, API_lua_newstate) &&
               lua_runtime_patch(runtime, API_luaL_newstate, on_new_late_state, API_luaL_newstate);
    if (!runtime->dialect->is_luajit)
        return lua_runtime_patch(runtime, API_lua_newstate, on_new_lua_state, 0);
    return lua_runtime_patch(runtime, API_lua_newstate, on_new_luajit_state, API_lua_newstate) &&
           lua_runtime_patch(runtime, API_luaL_newstate, on_new_luajit_state, API_luaL_newstate);
}

static uintptr_t on_entry(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                          struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    if (atomic_load_explicit(&runtime->probe, memory_order_acquire) != PROBE_PASSED)
        return thunk_call_original(call, first, second, third, fourth);

    if (runtime->is_late)
        allocator_join(runtime, first);
    /* A host with lua_sethook inlined may have replaced our hook unseen. */
    if (unlikely(runtime->counts_lines) && runtime->api[API_lua_gethook])
        line_hook_attach(runtime, first);
    return lua_enter(call, (const struct lua_thread *)first, (enum entry_reach)call->thunk->detail,
                     (uintptr_t[]){first, second, third, fourth});
}

static bool patch_entries(struct lua_runtime *runtime)
{
    static const enum lua_api calls[] = {API_lua_call, API_lua_callk, API_lua_pcall, API_lua_pcallk,
                                         API_lua_cpcall};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (!lua_runtime_patch(runtime, calls[i], on_entry, REACH_NEW_FRAMES))
            return false;
    /* These run only finalisers and the handlers of closed variables, so the rest works without them. Where
     * there is lua_closethread, lua_resetthread calls it. */
    lua_runtime_patch(runtime, API_lua_gc, on_entry, REACH_NEW_FRAMES);
    lua_runtime_patch(runtime, runtime->api[API_lua_closethread] ? API_lua_closethread : API_lua_resetthread,
                      on_entry, REACH_WHOLE_THREAD);
    return lua_runtime_patch(runtime, API_lua_resume, on_entry, REACH_WHOLE_THREAD);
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

bool lua_attach(struct lua_runtime *runtime)
{
    bool is_luajit = runtime->dialect->is_luajit;
    /* Until the last of these, the others only pass their calls on. */
    if (!patch_entries(runtime) || !allocator_patch(runtime) || !patch_new_state(runtime)) {
        problem_note(is_luajit, "the %s in %s was left alone", runtime->dialect->name, runtime->module->path);
        return false;
    }
    source_patch(runtime);
    /* Its handler would stay in the state for good. */
    if (is_luajit && runtime->is_late)
        problem_note(false, "the traces of the LuaJIT in %s cannot be followed after an attach",
                     runtime->module->path);
    else if (is_luajit && !traces_patch(runtime))
        problem_note(false, "the traces of the LuaJIT in %s could not be followed", runtime->module->path);
    if (image_settings.recorded & RECORDED_COVERAGE)
        patch_for_coverage(runtime);
    stacks_add_splicer(splice_native);
    return true;
}

void lua_attach_running(struct lua_runtime *runtime, const struct attach_request *request)
{
    if (!lua_attach(runtime))
        return;
    if (runtime->probe == PROBE_DUE)
        probe_ensure_done(runtime);
    else
        probe_note_outcome(runtime);
    lua_joined_at = ++lua_closed_count;
    open_calls_visit_states(runtime, request, allocator_replace);
}
