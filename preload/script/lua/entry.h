/* Calls from C into Lua. Each leaves a record in its own stack frame, which says what thread runs from there
 * on. A record is only ever reached by a walk of the live stack, so errors, yields and hosts that switch
 * stacks cannot leave a stale one in use. */
#ifndef PRELOAD_SCRIPT_LUA_ENTRY_H
#define PRELOAD_SCRIPT_LUA_ENTRY_H

#include "preload/script/lua/runtime.h"

/* A global state that may have been closed since. */
struct lua_state_reference {
    const struct lua_global *global;
    uint64_t closed_count; /* lua_closed_count when it was last known to be open */
    bool is_hint;          /* not an entry's, so it may be left from an earlier attach */
};

struct lua_entry {
    const struct thunk_call *call;
    const struct lua_runtime *runtime;
    const struct lua_thread *thread;
    struct lua_state_reference state;
    uintptr_t position; /* of the function that was running on the thread */
    uintptr_t bottom;   /* frames above this position belong to this entry */
    bool is_outermost;

    /* The stack of its caller, found when first needed; valid while this equals frames_generation. */
    uint32_t stack, stack_generation;
    struct lua_entry *inner; /* while that is being found */
};

/* Hints, from this thread's entries. One that an error passes through stays counted. */
struct lua_presence {
    uintptr_t entry_count; /* 0: this thread is in no Lua */
    uint64_t crossings;    /* of entries, inward and outward */
    const struct lua_runtime *runtime;
    struct lua_state_reference state;
    uint64_t outside_since; /* lua_joined_at, once it has been seen in no call from before that attach */
};

extern INTERNAL __thread struct lua_presence lua_presence;
extern INTERNAL _Atomic uint64_t lua_closed_count;

/* lua_closed_count at the latest attach, or 0. States may have been closed unseen before that. */
extern INTERNAL uint64_t lua_joined_at;

/* Which of its thread's frames belong to an entry. */
enum entry_reach { REACH_NEW_FRAMES, REACH_WHOLE_THREAD };

/* Calls the thunk's original, as an entry. The runtime has passed its probe. */
uintptr_t lua_enter(struct thunk_call *call, const struct lua_thread *thread, enum entry_reach reach,
                    const uintptr_t arguments[4]);

/* No entry made so far reads the state again. Call it before the state's memory goes. */
void lua_state_closing(const struct lua_global *global);

bool lua_state_recheck(struct lua_state_reference *state);

/* A script may close its own state, and its thread go on to allocate. */
static inline bool lua_state_is_open(struct lua_state_reference *state)
{
    return likely(state->closed_count == atomic_load_explicit(&lua_closed_count, memory_order_relaxed)) ||
           lua_state_recheck(state);
}

#endif
