/* Finds the fields of LuaJIT's global state by comparing copies of it from moments when their values are
 * known. */
#include "preload/script/lua/probe.h"

#include <string.h>

#include "recorder/os/memory.h"
#include "recorder/store/file/output.h"

enum { GLOBAL_BYTES = 1024, LOWEST_ACTIVITY = -16, FULL_COLLECTION = 2 };

enum moment { IN_C_ON_MAIN, IN_C_ON_OTHER, ALLOCATING, COLLECTING, MOMENT_COUNT };

union global_copy {
    uintptr_t words[GLOBAL_BYTES / sizeof(uintptr_t)];
    int32_t numbers[GLOBAL_BYTES / sizeof(int32_t)];
};

static const char script[] = "local look = ... look() local garbage = {}";

static void copy_global(struct probe *probe, enum moment moment)
{
    union global_copy *copies = probe->findings;
    memcpy(&copies[moment], luajit_dialect.global((const struct lua_thread *)probe->thread), sizeof *copies);
    probe->watch = NULL;
}

static void watch_allocation(struct probe *probe, const struct thunk_call *call, uintptr_t old,
                             uintptr_t size)
{
    (void)call;
    if (!old && size)
        copy_global(probe, ALLOCATING);
}

static void watch_free(struct probe *probe, const struct thunk_call *call, uintptr_t old, uintptr_t size)
{
    (void)call;
    if (old && !size)
        copy_global(probe, COLLECTING);
}

static uintptr_t on_look(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                         struct thunk_call *call)
{
    (void)second, (void)third, (void)fourth;
    struct probe *probe = probe_of(call);
    copy_global(probe, thread == probe->thread ? IN_C_ON_MAIN : IN_C_ON_OTHER);
    probe->watch = watch_allocation;
    const struct luajit_c_frame *c_frame = (const void *)(call + 1);
    if (luajit_c_frame_at(luajit_thread((const struct lua_thread *)thread)->c_frame) == c_frame &&
        (uintptr_t)c_frame->thread == thread)
        probe->runtime->c_call_site = call->return_address;
    return 0;
}

static bool find_running(struct luajit_layout *layout, const union global_copy *copies, uintptr_t main_thread,
                         uintptr_t other_thread)
{
    const uintptr_t *on_main = copies[IN_C_ON_MAIN].words, *on_other = copies[IN_C_ON_OTHER].words;
    for (size_t i = 0; i + 2 < GLOBAL_BYTES / sizeof *on_main; i++) {
        if (on_main[i] == main_thread && on_other[i] == other_thread) {
            /* Tarantool has a second thread between the two. */
            size_t base = on_main[i + 1] ? i + 2 : i + 1;
            layout->thread_offset = i * sizeof *on_main;
            layout->trace_base_offset = base * sizeof *on_main;
            return !on_main[base] && !on_other[base];
        }
    }
    return false;
}

static bool find_activity(struct luajit_layout *layout, const union global_copy *copies)
{
    for (size_t i = 0; i < GLOBAL_BYTES / sizeof(int32_t); i++) {
        int32_t running = copies[ALLOCATING].numbers[i], in_c = copies[IN_C_ON_MAIN].numbers[i];
        int32_t collecting = copies[COLLECTING].numbers[i];
        if (running < 0 && in_c < running && collecting < in_c && collecting >= LOWEST_ACTIVITY) {
            layout->activity_offset = i * sizeof(int32_t);
            layout->interpreting = running;
            layout->collecting = collecting;
            return true;
        }
    }
    return false;
}

static bool find_layout(struct probe *probe)
{
    struct lua_runtime *runtime = probe->runtime;
    uintptr_t main_thread = probe->thread, other_thread = LUA_CALL(runtime, lua_newthread, main_thread);
    if (!probe_run(probe, other_thread, script, on_look) || !probe_run(probe, main_thread, script, on_look))
        return false;
    probe->watch = watch_free;
    LUA_CALL(runtime, lua_gc, main_thread, FULL_COLLECTION);
    runtime->interpreter = module_function_around(runtime->c_call_site);
    return runtime->interpreter.start && find_activity(&runtime->layout, probe->findings) &&
           find_running(&runtime->layout, probe->findings, main_thread, other_thread);
}

bool probe_luajit_layout(struct probe *probe)
{
    size_t size = MOMENT_COUNT * sizeof(union global_copy);
    struct lua_runtime *runtime = probe->runtime;
    probe->findings = output_require(memory_allocate(size));
    bool found =
        probe->findings && runtime->api[API_lua_newthread] && runtime->api[API_lua_gc] && find_layout(probe);
    probe->watch = NULL;
    memory_free(probe->findings, size);
    if (found) {
        code_range_add(&runtime->code, runtime->interpreter);
        /* What follows it makes the FFI's calls. */
        code_range_add(&runtime->code, module_function_around(runtime->interpreter.end));
        LUA_CALL(runtime, lua_settop, probe->thread, 0);
    }
    return found;
}
