#include "preload/script/lua/probe.h"

#include <errno.h>
#include <string.h>

#include "preload/script/lua/line_hook.h"
#include "preload/script/lua/path.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"

#define CHUNK_NAME "=probe"

/* The fields that are searched for lie within so many words, and a protected call's record so near. */
enum { EARLY_WORDS = 24, NEAR_ON_STACK = 16 << 10 };

static const char stack_script[] = "local look = ...\n"
                                   "local function inner()\n"
                                   "  look()\n"
                                   "end\n"
                                   "inner()\n";

static struct os_lock probing;

static void forget_lock(void)
{
    probing = (struct os_lock){0};
}

const struct observer probe_observer = {.forked = forget_lock};

static const char *read_script(uintptr_t thread, const char **script, size_t *size)
{
    (void)thread;
    const char *text = *script;
    *size = strlen(text);
    *script = "";
    return text;
}

bool probe_load(const struct probe *probe, uintptr_t thread, const char *script)
{
    const struct lua_runtime *runtime = probe->runtime;
    any_function *load = runtime->api[API_lua_loadx] ?: runtime->api[API_lua_load];
    return (int)LUA_CALL_PADDED(load, thread, read_script, &script, CHUNK_NAME, NULL, 0, 0) == 0;
}

void probe_push_handler(struct probe *probe, uintptr_t thread, thunk_handler *handler)
{
    const struct thunk *thunk = thunk_bind(handler, probe, NULL, 0);
    if (thunk)
        LUA_CALL(probe->runtime, lua_pushcclosure, thread, thunk_function(thunk), 0);
    else
        LUA_CALL(probe->runtime, lua_pushnil, thread);
}

bool probe_call(const struct probe *probe, uintptr_t thread, int argument_count, int result_count)
{
    const struct lua_runtime *runtime = probe->runtime;
    any_function *call = runtime->api[API_lua_pcallk] ?: runtime->api[API_lua_pcall];
    return (int)LUA_CALL_PADDED(call, thread, argument_count, result_count, 0, 0, 0, 0) == 0;
}

bool probe_run(struct probe *probe, uintptr_t thread, const char *script, thunk_handler *handler)
{
    if (!probe_load(probe, thread, script))
        return false;
    probe_push_handler(probe, thread, handler);
    return probe_call(probe, thread, 1, 0);
}

size_t probe_read_stack(const struct probe *probe, uintptr_t thread, struct lua_step *steps, size_t limit)
{
    const struct lua_dialect *dialect = probe->runtime->dialect;
    struct lua_span span = lua_span_of_thread(dialect, (const struct lua_thread *)thread);
    return (size_t)(dialect->read_stack(&span, steps, steps + limit) - steps);
}

/* Symbols may not show all of the runtime's code, but whatever is on the stack here is part of it. */
static void learn_code(struct lua_runtime *runtime, const struct thunk_call *call)
{
    struct unwind_cursor cursor = caller_cursor(path_start(call));
    do {
        if (code_range_holds(runtime->code, cursor.address))
            continue;
        if (modules_find(cursor.address) != runtime->module)
            return;
        code_range_add(&runtime->code, module_function_around(cursor.address));
    } while (unwind_step(&cursor) == UNWIND_STEPPED);
}

static uintptr_t on_allocate(uintptr_t data, uintptr_t old, uintptr_t old_size, uintptr_t size,
                             struct thunk_call *call)
{
    struct probe *probe = probe_of(call);
    learn_code(probe->runtime, call);
    if (probe->watch)
        probe->watch(probe, call, old, size);
    if (call->thunk->original)
        return thunk_call_original(call, data, old, old_size, size);
    void *block = size ? output_require(memory_allocate(size)) : NULL;
    if (block && old)
        memcpy(block, (const void *)old, size < old_size ? size : old_size);
    if (old && (block || !size))
        memory_free((void *)old, old_size);
    return (uintptr_t)block;
}

/* The offset of the first word that lies in a range; SIZE_MAX if none does. */
static size_t find_field(const void *object, uintptr_t start, size_t size)
{
    for (size_t i = 0; i < EARLY_WORDS; i++)
        if (((const uintptr_t *)object)[i] - start < size)
            return i * sizeof(uintptr_t);
    return SIZE_MAX;
}

/* What joining late needs. Only the record of the protected call that runs the script is on the C stack. */
static bool find_late_fields(struct lua_runtime *runtime, uintptr_t thread, const struct thunk_call *call)
{
    if (runtime->dialect->is_luajit || !runtime->is_late)
        return true;
    const struct thunk *allocator = thunk_bind(on_allocate, probe_of(call), NULL, 0);
    runtime->allocator_offset = find_field(runtime->dialect->global((const struct lua_thread *)thread),
                                           (uintptr_t)thunk_function(allocator), 1);
    runtime->error_jump_offset = find_field((const void *)thread, (uintptr_t)call, NEAR_ON_STACK);
    return runtime->allocator_offset != SIZE_MAX && runtime->error_jump_offset != SIZE_MAX;
}

static uintptr_t on_look(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                         struct thunk_call *call)
{
    (void)second, (void)third, (void)fourth;
    struct probe *probe = probe_of(call);
    const struct lua_dialect *dialect = probe->runtime->dialect;
    struct lua_step steps[4];
    *(bool *)probe->findings = probe_read_stack(probe, thread, steps, 4) == 3 &&
                               lua_step_value(steps[0]) == (uintptr_t)thunk_function(call->thunk) &&
                               steps[1].prototype && lua_line_of(dialect, steps[1]) == 3 &&
                               dialect->describe(steps[1].prototype).line == 2 && steps[2].prototype &&
                               lua_line_of(dialect, steps[2]) == 5 &&
                               find_late_fields(probe->runtime, thread, call);
    return 0;
}

static bool structures_fit(const struct probe *probe)
{
    const struct lua_dialect *dialect = probe->runtime->dialect;
    if (!probe_load(probe, probe->thread, stack_script))
        return false;
    const void *function = (const void *)LUA_CALL(probe->runtime, lua_topointer, probe->thread, -1);
    if (!dialect->fits((const struct lua_thread *)probe->thread, function))
        return false;
    const struct lua_prototype *prototype = dialect->prototype_of(function);
    if (!os_is_readable(prototype))
        return false;
    struct lua_function_info info = dialect->describe(prototype);
    bool fits = info.has_lines && info.child_count == 1 && os_is_readable(info.code) &&
                os_is_readable(info.chunk_name) && strcmp(info.chunk_name, CHUNK_NAME) == 0;
    LUA_CALL(probe->runtime, lua_settop, probe->thread, 0);
    return fits;
}

static bool stack_reads_right(struct probe *probe)
{
    bool right = false;
    probe->findings = &right;
    bool ran = probe_run(probe, probe->thread, stack_script, on_look);
    probe->findings = NULL;
    return ran && right;
}

static bool examine_luajit(struct probe *probe)
{
    struct luajit_allocator *allocator =
        (void *)luajit_dialect.global((const struct lua_thread *)probe->thread);
    uintptr_t own = allocator->function;
    const struct thunk *watching = thunk_bind(on_allocate, probe, (any_function *)own, 0);
    if (!watching || modules_find(own) != probe->runtime->module)
        return false;
    allocator->function = (uintptr_t)thunk_function(watching);
    bool passed = probe_luajit_layout(probe) && stack_reads_right(probe);
    if (passed)
        probe_builtin_names(probe);
    allocator->function = own;
    return passed;
}

static bool examine_lua(struct probe *probe)
{
    if (!stack_reads_right(probe))
        return false;
    probe->runtime->hides_counter = !probe_counter_recipes(probe);
    probe_builtin_names(probe);
    return true;
}

static uintptr_t new_state(struct probe *probe)
{
    struct lua_runtime *runtime = probe->runtime;
    if (runtime->dialect->is_luajit)
        return runtime->api[API_luaL_newstate] ? LUA_CALL(runtime, luaL_newstate, 0) : 0;
    const struct thunk *allocator = thunk_bind(on_allocate, probe, NULL, 0);
    return allocator && runtime->api[API_lua_newstate]
               ? LUA_CALL(runtime, lua_newstate, thunk_function(allocator), NULL)
               : 0;
}

static bool examine(struct lua_runtime *runtime)
{
    static const enum lua_api needed[] = {API_lua_pushcclosure, API_lua_pushnil, API_lua_settop,
                                          API_lua_topointer, API_COUNT};
    struct probe probe = {.runtime = runtime};
    any_function *const *api = runtime->api;
    if (lua_runtime_has(runtime, needed) && (api[API_lua_load] || api[API_lua_loadx]) &&
        (api[API_lua_pcall] || api[API_lua_pcallk]))
        probe.thread = new_state(&probe);
    bool passed = probe.thread && structures_fit(&probe) &&
                  (runtime->dialect->is_luajit ? examine_luajit(&probe) : examine_lua(&probe));
    if (passed)
        runtime->main_thread_distance =
            (uintptr_t)runtime->dialect->global((const struct lua_thread *)probe.thread) - probe.thread;
    if (probe.thread && api[API_lua_close])
        LUA_CALL(runtime, lua_close, probe.thread);
    thunk_release_all(&probe);
    return passed;
}

void probe_note_outcome(const struct lua_runtime *runtime)
{
    const struct lua_dialect *dialect = runtime->dialect;
    if (runtime->probe == PROBE_PASSED)
        script_note_runtime(dialect->is_luajit ? RUNTIME_LUAJIT : RUNTIME_LUA, dialect->major,
                            dialect->minor);
    else
        problem_note(false, "the build of %s in %s was not recognised, so it has no script locations",
                     dialect->name, runtime->module->path);
    if (runtime->hides_counter)
        problem_note(false,
                     "the interpreter in %s keeps its place where it cannot be found, so the function "
                     "that allocates is shown without its line",
                     runtime->module->path);
}

static void probe_and_note(struct lua_runtime *runtime)
{
    int saved_errno = errno;
    recording_hide_begin();
    bool passed = examine(runtime);
    recording_hide_end();
    if (passed && runtime->counts_lines)
        line_hook_patch_library(runtime);
    runtime->probe = passed ? PROBE_PASSED : PROBE_FAILED;
    probe_note_outcome(runtime);
    errno = saved_errno;
}

bool probe_ensure_done(struct lua_runtime *runtime)
{
    if (runtime->probe != PROBE_DUE)
        return true;
    uint64_t signals = os_block_signals();
    bool is_outermost = os_lock_take(&probing);
    if (is_outermost) {
        if (runtime->probe == PROBE_DUE)
            probe_and_note(runtime);
        os_lock_release(&probing);
    }
    os_restore_signals(signals);
    return is_outermost;
}
