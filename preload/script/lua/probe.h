/* Checks a dialect against a build, and finds what differs between builds, by running short scripts in a
 * state of its own. The target's states are not touched, and nothing of it is recorded. */
#ifndef PRELOAD_SCRIPT_LUA_PROBE_H
#define PRELOAD_SCRIPT_LUA_PROBE_H

#include "preload/script/lua/runtime.h"

/* Decides runtime->probe, once. False for a call that the probe itself has caused. */
bool probe_ensure_done(struct lua_runtime *runtime);

/* Tells the recording. Deciding does so once; a later attach needs it again. */
void probe_note_outcome(const struct lua_runtime *runtime);

/* The rest is for the parts of the probe. */
struct probe {
    struct lua_runtime *runtime;
    uintptr_t thread;
    /* If set, sees each call of the allocator first. */
    void (*watch)(struct probe *probe, const struct thunk_call *call, uintptr_t old, uintptr_t size);
    void *findings;
};

static inline struct probe *probe_of(const struct thunk_call *call)
{
    return call->thunk->owner;
}

/* Pushes the compiled script. */
bool probe_load(const struct probe *probe, uintptr_t thread, const char *script);

/* Pushes a C function that returns nothing; its handler finds the probe with probe_of. */
void probe_push_handler(struct probe *probe, uintptr_t thread, thunk_handler *handler);

/* A protected call of what was pushed. */
bool probe_call(const struct probe *probe, uintptr_t thread, int argument_count, int result_count);

/* Runs a script with the handler as its argument. */
bool probe_run(struct probe *probe, uintptr_t thread, const char *script, thunk_handler *handler);

/* Reads the innermost frames of a thread that is in a handler or in the allocator; returns how many. */
size_t probe_read_stack(const struct probe *probe, uintptr_t thread, struct lua_step *steps, size_t limit);

bool probe_luajit_layout(struct probe *probe);
bool probe_counter_recipes(struct probe *probe);
void probe_builtin_names(struct probe *probe);

#endif
