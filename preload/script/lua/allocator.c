#include "preload/script/lua/allocator.h"

#include "preload/base/late_words.h"
#include "preload/script/lua/path.h"
#include "preload/script/lua/splice.h"
#include "recorder/heap/heap_events.h"
#include "recorder/heap/sampling.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

/* The main thread of a state that this thread is closing. */
static __thread const struct lua_thread *closing;

static uintptr_t unwrapped(uintptr_t allocator)
{
    const struct thunk *thunk = thunk_of_function(allocator);
    return thunk ? (uintptr_t)thunk->original : allocator;
}

/* What the allocator takes from malloc is this same block, or a pool that holds it. */
static inline void *call_hidden(const struct thunk_call *call, uintptr_t data, uintptr_t old,
                                uintptr_t old_size, uintptr_t size)
{
    void *(*allocate)(uintptr_t, uintptr_t, uintptr_t, uintptr_t) = (void *)call->thunk->original;
    /* The hooks count bytes towards the next sample before they see that they are hidden. */
    uint64_t countdown = sampling_countdown;
    recording_hide_begin();
    void *block = allocate(data, old, old_size, size);
    recording_hide_end();
    sampling_countdown = countdown;
    return block;
}

/* LuaJIT unmaps its arenas only if it finds its own allocator in place, just after freeing the last stack.
 * With any other allocator, the last block is the one that holds the main thread. */
static __attribute__((noinline)) void watch_closing(const struct thunk_call *call, uintptr_t block,
                                                    uintptr_t size)
{
    const struct lua_runtime *runtime = lua_runtime_of(call);
    uintptr_t allocator = (uintptr_t)call->thunk->original;
    bool steps_aside = runtime->dialect->is_luajit && code_range_holds(runtime->code, allocator);
    if (steps_aside ? block != luajit_thread(closing)->stack : (uintptr_t)closing - block >= size)
        return;
    const struct lua_global *global = runtime->dialect->global(closing);
    lua_state_closing(global);
    if (steps_aside)
        ((struct luajit_allocator *)global)->function = allocator;
    closing = NULL;
}

static inline uintptr_t release(struct thunk_call *call, uintptr_t data, uintptr_t old, uintptr_t old_size)
{
    if (old) {
        if (old_size >= PROTOTYPE_MIN_SIZE &&
            lua_runtime_of(call)->dialect->is_prototype((const void *)old, old_size))
            lua_code_generation++;
        heap_freeing_by(splice_free, call, (const void *)old);
        if (unlikely(closing))
            watch_closing(call, old, old_size);
    }
    return (uintptr_t)call_hidden(call, data, old, old_size, 0);
}

static __attribute__((noinline)) uintptr_t resize(struct thunk_call *call, uintptr_t data, uintptr_t old,
                                                  uintptr_t old_size, uintptr_t size)
{
    struct heap_resize change;
    heap_resize_begin_by(&change, (const void *)old, size, splice_allocation, call);
    void *block = call_hidden(call, data, old, old_size, size);
    heap_resize_end(&change, path_start(call), block, size);
    return (uintptr_t)block;
}

static uintptr_t on_allocate(uintptr_t data, uintptr_t old, uintptr_t old_size, uintptr_t size,
                             struct thunk_call *call)
{
    if (size == 0)
        return release(call, data, old, old_size);
    if (old)
        return resize(call, data, old, old_size, size);
    void *block = call_hidden(call, data, 0, old_size, size);
    heap_allocated_by(splice_allocation, call, block, size);
    return (uintptr_t)block;
}

uintptr_t allocator_wrap(struct lua_runtime *runtime, uintptr_t allocator)
{
    return lua_runtime_bind(runtime, on_allocate, unwrapped(allocator), 0) ?: allocator;
}

bool allocator_attach(struct lua_runtime *runtime, uintptr_t thread)
{
    uintptr_t data = 0;
    if (runtime->probe == PROBE_PASSED) {
        struct luajit_allocator *allocator = (void *)luajit_dialect.global((const struct lua_thread *)thread);
        allocator->function = allocator_wrap(runtime, allocator->function);
        return true;
    }
    if (!runtime->api[API_lua_getallocf] || !runtime->api[API_lua_setallocf])
        return false;
    uintptr_t allocator = allocator_wrap(runtime, LUA_CALL(runtime, lua_getallocf, thread, &data));
    LUA_CALL(runtime, lua_setallocf, thread, allocator, data);
    return true;
}

void allocator_replace(struct lua_runtime *runtime, const struct lua_global *global, uintptr_t allocator)
{
    if (!thunk_of_function(allocator))
        late_word_replace(lua_allocator_word(runtime, global), allocator, allocator_wrap(runtime, allocator));
}

void allocator_join(struct lua_runtime *runtime, uintptr_t thread)
{
    if (!thread || runtime->probe != PROBE_PASSED)
        return;
    const struct lua_global *global = runtime->dialect->global((const struct lua_thread *)thread);
    allocator_replace(runtime, global, *lua_allocator_word(runtime, global));
}

static uintptr_t on_get_allocator(uintptr_t thread, uintptr_t data, uintptr_t third, uintptr_t fourth,
                                  struct thunk_call *call)
{
    return unwrapped(thunk_call_original(call, thread, data, third, fourth));
}

static uintptr_t on_set_allocator(uintptr_t thread, uintptr_t allocator, uintptr_t data, uintptr_t fourth,
                                  struct thunk_call *call)
{
    struct lua_runtime *runtime = lua_runtime_of(call);
    if (!runtime->is_late)
        return thunk_call_original(call, thread, allocator_wrap(runtime, allocator), data, fourth);
    thunk_call_original(call, thread, allocator, data, fourth);
    allocator_join(runtime, thread);
    return 0;
}

/* With no layout, the last free cannot be told from the others. */
static void step_aside_early(const struct lua_runtime *runtime, uintptr_t thread)
{
    if (!runtime->api[API_lua_getallocf] || !runtime->api[API_lua_setallocf])
        return;
    uintptr_t data = 0, allocator = unwrapped(LUA_CALL(runtime, lua_getallocf, thread, &data));
    LUA_CALL(runtime, lua_setallocf, thread, allocator, data);
    problem_note(true, "what lua_close freed in %s is still shown as live", runtime->module->path);
}

/* Without lua_getallocf, a host has no use for lua_setallocf either. */
static bool has_our_allocator(const struct lua_runtime *runtime, uintptr_t thread)
{
    if (runtime->is_late)
        return thunk_of_function(
            *lua_allocator_word(runtime, runtime->dialect->global((const struct lua_thread *)thread)));
    return !runtime->api[API_lua_getallocf] ||
           thunk_of_function(LUA_CALL(runtime, lua_getallocf, thread, NULL));
}

static uintptr_t on_close(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                          struct thunk_call *call)
{
    const struct lua_runtime *runtime = lua_runtime_of(call);
    if (runtime->probe != PROBE_PASSED) {
        if (runtime->probe == PROBE_FAILED && runtime->dialect->is_luajit && !runtime->is_late)
            step_aside_early(runtime, first);
        return thunk_call_original(call, first, second, third, fourth);
    }
    const struct lua_global *global = runtime->dialect->global((const struct lua_thread *)first);
    /* Scripts that led here lose their frames now. Finalisers still run, under an entry of their own, if the
     * allocator will tell when the state's memory goes. */
    lua_state_closing(global);
    late_word_forget(lua_allocator_word(runtime, global));
    if (!has_our_allocator(runtime, first))
        return thunk_call_original(call, first, second, third, fourth);
    const struct lua_thread *outer = closing;
    closing = (const struct lua_thread *)((const char *)global - runtime->main_thread_distance);
    lua_enter(call, closing, REACH_WHOLE_THREAD, (uintptr_t[]){first, second, third, fourth});
    closing = outer;
    return 0;
}

bool allocator_patch(struct lua_runtime *runtime)
{
    return lua_runtime_patch(runtime, API_lua_close, on_close, 0) &&
           lua_runtime_patch(runtime, API_lua_getallocf, on_get_allocator, 0) &&
           lua_runtime_patch(runtime, API_lua_setallocf, on_set_allocator, 0);
}
