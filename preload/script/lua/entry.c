#include "preload/script/lua/entry.h"

#include "preload/base/late_words.h"
#include "recorder/scripts/script_table.h"

__thread struct lua_presence lua_presence;
_Atomic uint64_t lua_closed_count;
uint64_t lua_joined_at;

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
    if ((closed_at && *closed_at > state->closed_count) ||
        (state->is_hint && state->closed_count < lua_joined_at))
        return false;
    state->closed_count = count;
    return true;
}

PASSES_THROUGH uintptr_t lua_enter(struct thunk_call *call, const struct lua_thread *thread,
                                   enum entry_reach reach, const uintptr_t arguments[4])
{
    const struct lua_runtime *runtime = lua_runtime_of(call);
    uintptr_t position = runtime->dialect->position(thread);
    struct lua_entry entry = {
        .call = call,
        .runtime = runtime,
        .thread = thread,
        .state = {runtime->dialect->global(thread),
                  atomic_load_explicit(&lua_closed_count, memory_order_relaxed), false},
        .position = position,
        .bottom = reach == REACH_WHOLE_THREAD ? 0 : position,
        .is_outermost = lua_presence.entry_count++ == 0,
    };
    struct lua_presence outer = lua_presence;
    lua_presence.runtime = runtime;
    lua_presence.state = entry.state;
    lua_presence.state.is_hint = true;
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
