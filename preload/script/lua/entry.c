#include "preload/script/lua/entry.h"

#include "preload/script/lua/line_hook.h"
#include "recorder/scripts/script_table.h"

__thread struct lua_presence lua_presence;
_Atomic uint64_t lua_closed_count;

static uint64_t state_key(const struct lua_global *global)
{
    return script_key_add(KEY_STATE, (uintptr_t)global);
}

void lua_state_closing(const struct lua_global *global)
{
    _Atomic uint64_t *closed_at = script_table_add(state_key(global), &(uint64_t){0}, sizeof *closed_at);
    if (!closed_at)
        return;
    /* Whoever sees the new count must not find this state open. */
    *closed_at = UINT64_MAX;
    *closed_at = ++lua_closed_count;
}

bool lua_state_recheck(struct lua_state_reference *state)
{
    uint64_t count = lua_closed_count;
    const _Atomic uint64_t *closed_at = script_table_find(state_key(state->global));
    if (closed_at && *closed_at > state->closed_count)
        return false;
    state->closed_count = count;
    return true;
}

uintptr_t lua_enter(struct thunk_call *call, const struct lua_thread *thread, enum entry_reach reach,
                    const uintptr_t arguments[4])
{
    const struct lua_runtime *runtime = lua_runtime_of(call);
    uintptr_t position = runtime->dialect->position(thread);
    struct lua_entry entry = {
        .call = call,
        .runtime = runtime,
        .thread = thread,
        .state = {runtime->dialect->global(thread),
                  atomic_load_explicit(&lua_closed_count, memory_order_relaxed)},
        .position = position,
        .bottom = reach == REACH_WHOLE_THREAD ? 0 : position,
        .is_outermost = lua_presence.entry_count++ == 0,
    };
    struct lua_presence outer = lua_presence;
    lua_presence.runtime = runtime;
    lua_presence.state = entry.state;
    lua_presence.crossings++;
    call->note = &entry;
    uintptr_t result = thunk_call_original(call, arguments[0], arguments[1], arguments[2], arguments[3]);
    call->note = NULL;
    lua_presence.crossings++;
    lua_presence.entry_count--;
    if (outer.runtime) {
        lua_presence.runtime = outer.runtime;
        lua_presence.state = outer.state;
    }
    return result;
}

static uintptr_t on_entry(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                          struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    if (atomic_load_explicit(&runtime->probe, memory_order_acquire) != PROBE_PASSED)
        return thunk_call_original(call, first, second, third, fourth);

    /* A host with lua_sethook inlined may have replaced our hook unseen. */
    if (unlikely(runtime->counts_lines) && runtime->api[API_lua_gethook])
        line_hook_attach(runtime, first);
    return lua_enter(call, (const struct lua_thread *)first, (enum entry_reach)call->thunk->detail,
                     (uintptr_t[]){first, second, third, fourth});
}

bool lua_entries_patch(struct lua_runtime *runtime)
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
