#include "preload/script/lua/line_hook.h"

#include "preload/script/lua/line_counts.h"
#include "preload/script/lua/scratch.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

enum { MASK_CALL = 1 << 0, MASK_LINE = 1 << 2, MASK_COUNT = 1 << 3, MASK_ALL = 0xf };

/* In 5.1 the last is a return, which only comes if the target asked for returns. */
enum event { EVENT_CALL, EVENT_RETURN, EVENT_LINE, EVENT_COUNT, EVENT_TAIL };

enum { SEEN_SET = 1 << 0, SEEN_GET = 1 << 1, SEEN_GET_MASK = 1 << 2 };

static const struct counted_function *counted_function_of(struct lua_scratch *scratch,
                                                          const struct lua_dialect *dialect,
                                                          const struct lua_prototype *prototype)
{
    struct counted_function *counted =
        &scratch->counted[path_chain_add(0, (uintptr_t)prototype) >> 40 & (COUNTED_CACHE_SIZE - 1)];
    if (unlikely(counted->prototype != prototype || counted->generation != scratch->generation))
        *counted = (struct counted_function){prototype, line_counts_prepare(dialect, prototype),
                                             dialect->is_luajit && luajit_loops_to_start(prototype),
                                             scratch->generation};
    return counted;
}

/* A call hook would make LuaJIT repeat line events for the target's own hook, so calls are told from lines.
 */
static void count_luajit_line(const struct counted_function *counted, struct lua_step step, uint32_t line,
                              bool is_same_frame)
{
    uint32_t instruction =
        lua_step_kind(step) == STEP_LINE
            ? (uint32_t)((const uint32_t *)step.key - luajit_dialect.describe(step.prototype).code) - 1
            : 0;
    if (instruction == 1 && !(is_same_frame && counted->loops_to_start))
        line_counts_add_call(counted->function);
    if (is_same_frame || !luajit_resumes_line(step.prototype, instruction))
        line_counts_add_line(counted->function, line);
}

static void count(struct lua_scratch *scratch, const struct lua_dialect *dialect,
                  const struct lua_thread *thread, const int *activation)
{
    bool is_line = *activation == EVENT_LINE;
    struct lua_span span = lua_span_of_thread(dialect, thread);
    bool is_same_frame = scratch->line_thread == thread && scratch->line_position == span.top;
    scratch->line_thread = is_line ? thread : NULL;
    scratch->line_position = span.top;
    struct lua_step step;
    if (dialect->read_stack(&span, &step, &step + 1) == &step || !step.prototype)
        return;
    const struct counted_function *counted = counted_function_of(scratch, dialect, step.prototype);
    uint32_t line = (uint32_t)activation[dialect->event_line_offset / sizeof *activation];
    if (!counted->function)
        return;
    if (dialect->is_luajit && is_line)
        count_luajit_line(counted, step, line, is_same_frame);
    else if (is_line)
        line_counts_add_line(counted->function, line);
    else if (!dialect->is_luajit)
        line_counts_add_call(counted->function);
}

static unsigned mask_of(const struct lua_dialect *dialect, enum event event)
{
    return event != EVENT_TAIL ? 1U << event : dialect->reports_tail_calls ? MASK_CALL : 1U << EVENT_RETURN;
}

static uintptr_t on_event(uintptr_t thread, uintptr_t activation, uintptr_t third, uintptr_t fourth,
                          struct thunk_call *call)
{
    const struct lua_dialect *dialect = lua_runtime_of(call)->dialect;
    unsigned mask = mask_of(dialect, *(const int *)activation);
    struct buffer *buffer =
        mask & (MASK_CALL | MASK_LINE) && recording_of(RECORDED_COVERAGE) >= RECORDING_PAUSED ? buffer_enter()
                                                                                              : NULL;
    if (buffer) {
        struct lua_scratch *scratch = lua_scratch_of(buffer);
        if (scratch)
            count(scratch, dialect, (const struct lua_thread *)thread, (const int *)activation);
        buffer_leave(buffer);
    }
    if (!(mask & call->thunk->detail))
        return 0;
    line_counts_note_unhooked_code();
    /* Lua 5.3 and 5.4 lose track of the current line in a count hook that runs Lua, and would report it
     * again. */
    uintptr_t saved = 0;
    struct lua_field last_traced = {&saved, 0};
    if (dialect->last_traced && mask == MASK_COUNT && !(call->thunk->detail & MASK_LINE))
        last_traced = dialect->last_traced((struct lua_thread *)thread, thunk_function(call->thunk));
    memmove(&saved, last_traced.address, last_traced.size);
    thunk_call_original(call, thread, activation, third, fourth);
    memmove(last_traced.address, &saved, last_traced.size);
    return 0;
}

static uintptr_t set_hook(struct lua_runtime *runtime, uintptr_t thread, uintptr_t hook, unsigned mask,
                          uintptr_t count)
{
    bool is_own = hook && (mask & MASK_ALL);
    uintptr_t both = runtime->probe == PROBE_PASSED ? lua_runtime_bind(runtime, on_event, is_own ? hook : 0,
                                                                       is_own ? mask & MASK_ALL : 0)
                                                    : 0;
    if (!both)
        return LUA_CALL(runtime, lua_sethook, thread, hook, mask, count);
    unsigned needed = runtime->dialect->is_luajit ? MASK_LINE : MASK_LINE | MASK_CALL;
    return LUA_CALL(runtime, lua_sethook, thread, both, needed | (is_own ? mask : 0), count);
}

static struct lua_runtime *note_call(const struct thunk_call *call, unsigned which)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    if (runtime->probe == PROBE_DUE)
        runtime->hook_calls_seen |= which;
    return runtime;
}

static uintptr_t on_set_hook(uintptr_t thread, uintptr_t hook, uintptr_t mask, uintptr_t count,
                             struct thunk_call *call)
{
    return set_hook(note_call(call, SEEN_SET), thread, hook, (unsigned)mask, count);
}

static uintptr_t on_get_hook(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                             struct thunk_call *call)
{
    note_call(call, SEEN_GET);
    uintptr_t hook = thunk_call_original(call, thread, second, third, fourth);
    const struct thunk *both = thunk_of_function(hook);
    return both ? (uintptr_t)both->original : hook;
}

/* NULL if the thread's hook is not ours. */
static const struct thunk *hook_of(const struct lua_runtime *runtime, uintptr_t thread)
{
    return runtime->api[API_lua_gethook] ? thunk_of_function(LUA_CALL(runtime, lua_gethook, thread)) : NULL;
}

static uintptr_t on_get_mask(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                             struct thunk_call *call)
{
    const struct thunk *both = hook_of(note_call(call, SEEN_GET_MASK), thread);
    return both ? both->detail : thunk_call_original(call, thread, second, third, fourth);
}

bool line_hook_patch(struct lua_runtime *runtime)
{
    return runtime->api[API_lua_sethook] && lua_runtime_patch(runtime, API_lua_gethook, on_get_hook, 0) &&
           lua_runtime_patch(runtime, API_lua_gethookmask, on_get_mask, 0) &&
           lua_runtime_patch(runtime, API_lua_sethook, on_set_hook, 0);
}

/* For a function that the linker may have dropped. */
static uintptr_t ask(const struct lua_runtime *runtime, enum lua_api function, uintptr_t thread)
{
    return runtime->api[function] ? LUA_CALL_PADDED(runtime->api[function], thread, 1, 0, 0, 0, 0, 0) : 0;
}

void line_hook_attach(struct lua_runtime *runtime, uintptr_t thread)
{
    if (!hook_of(runtime, thread))
        set_hook(runtime, thread, ask(runtime, API_lua_gethook, thread),
                 (unsigned)ask(runtime, API_lua_gethookmask, thread),
                 ask(runtime, API_lua_gethookcount, thread));
}

/* The debug library's functions take another thread as their first argument. */
static uintptr_t subject_of(const struct lua_runtime *runtime, uintptr_t thread)
{
    return ask(runtime, API_lua_tothread, thread) ?: thread;
}

static uintptr_t on_library_set(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                                struct thunk_call *call)
{
    uintptr_t subject = subject_of(lua_runtime_of(call), thread);
    uintptr_t result = thunk_call_original(call, thread, second, third, fourth);
    line_hook_attach(lua_runtime_of(call), subject);
    return result;
}

static uintptr_t on_library_get(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                                struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    uintptr_t subject = subject_of(runtime, thread);
    const struct thunk *both = hook_of(runtime, subject);
    if (both)
        LUA_CALL(runtime, lua_sethook, subject, both->original, both->detail,
                 ask(runtime, API_lua_gethookcount, subject));
    uintptr_t result = thunk_call_original(call, thread, second, third, fourth);
    line_hook_attach(runtime, subject);
    return result;
}

void line_hook_patch_library(struct lua_runtime *runtime)
{
    if (!(runtime->hook_calls_seen & SEEN_SET))
        lua_runtime_patch(runtime, API_debug_sethook, on_library_set, 0);
    if (!(runtime->hook_calls_seen & SEEN_GET) || !(runtime->hook_calls_seen & SEEN_GET_MASK))
        lua_runtime_patch(runtime, API_debug_gethook, on_library_get, 0);
}
