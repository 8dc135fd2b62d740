#include "preload/script/lua/traces.h"

#include <string.h>

#include "preload/script/lua/trace_guard.h"
#include "recorder/base/varint.h"
#include "recorder/os/clock.h"
#include "recorder/scripts/script_table.h"
#include "recorder/state/recording.h"
#include "recorder/store/definitions.h"
#include "recorder/store/problems.h"

enum { REGISTRY = -10000, FIRST_UPVALUE = -10003 };
enum { TYPE_NIL = 0, TYPE_NUMBER = 3, TYPE_STRING = 4, TYPE_TABLE = 5, TYPE_FUNCTION = 6 };

/* The handler's arguments. The last two are a start's parent and exit, or an abort's error and its detail. */
enum {
    ARGUMENT_WHAT = 1,
    ARGUMENT_TRACE,
    ARGUMENT_FUNCTION,
    ARGUMENT_INSTRUCTION,
    ARGUMENT_FIRST,
    ARGUMENT_SECOND
};

/* The latest attempt under one number in one state. */
struct trace {
    struct trace_location start;
    uint32_t parent;
    int32_t exit;
};

struct lua {
    struct lua_runtime *runtime;
    uintptr_t thread;
};

#define CALL(lua, name, ...) LUA_CALL((lua).runtime, name, (lua).thread, __VA_ARGS__)

static int type_at(struct lua lua, int index)
{
    return (int)CALL(lua, lua_type, index);
}

static const struct luajit_function *function_at(struct lua lua, int index)
{
    return type_at(lua, index) == TYPE_FUNCTION ? (const void *)CALL(lua, lua_topointer, index) : NULL;
}

static struct trace_location location_of_event(struct lua lua)
{
    const struct luajit_function *function = function_at(lua, ARGUMENT_FUNCTION);
    if (!function || function->number != LUAJIT_LUA_FUNCTION)
        return (struct trace_location){0};
    const struct lua_prototype *prototype = luajit_dialect.prototype_of(function);
    struct lua_function_info info = luajit_dialect.describe(prototype);
    uintptr_t instruction = CALL(lua, lua_tointeger, ARGUMENT_INSTRUCTION);
    bool has_line = info.has_lines && instruction < info.code_count;
    return (struct trace_location){lua_function_of(&luajit_dialect, prototype),
                                   has_line ? luajit_dialect.line_at(prototype, (uint32_t)instruction) : 0};
}

/* OpenResty's LuaJIT gives the builtin that could not be recorded, and not the script that called it. */
static struct trace_location location_of_abort(struct lua lua)
{
    struct trace_location location = location_of_event(lua);
    if (location.line)
        return location;
    struct lua_step step = lua_script_step(&luajit_dialect, (const struct lua_thread *)lua.thread);
    if (!step.prototype)
        return location;
    return (struct trace_location){lua_function_of(&luajit_dialect, step.prototype),
                                   lua_line_of(&luajit_dialect, step)};
}

struct abort {
    struct trace_location location;
    uint64_t code, number;
    const char *text;
};

static struct abort abort_of_event(struct lua lua)
{
    struct abort abort = {.location = location_of_abort(lua), .code = TRACE_ABORT_IN_WORDS};
    if (type_at(lua, ARGUMENT_FIRST) == TYPE_STRING)
        abort.text = (const char *)CALL(lua, lua_tolstring, ARGUMENT_FIRST, NULL);
    if (type_at(lua, ARGUMENT_FIRST) != TYPE_NUMBER)
        return abort;
    abort.code = CALL(lua, lua_tointeger, ARGUMENT_FIRST);
    const struct luajit_function *culprit = function_at(lua, ARGUMENT_SECOND);
    const struct script_function *builtin =
        culprit ? lua_builtin_of(lua.runtime, luajit_step_of(culprit)) : NULL;
    abort.text = builtin ? builtin->name : NULL;
    abort.number = culprit ? culprit->number : CALL(lua, lua_tointeger, ARGUMENT_SECOND);
    return abort;
}

static void write_trace(enum trace_outcome outcome, uint32_t number, struct trace trace, struct abort abort)
{
    if (recording_of(RECORDED_SCRIPTS) != RECORDING_ON)
        return;
    uint64_t fields[] = {clock_ticks(),
                         outcome,
                         number,
                         trace.parent,
                         zigzag_encode(trace.exit),
                         script_function_id(trace.start.function),
                         trace.start.line,
                         script_function_id(abort.location.function),
                         abort.location.line,
                         abort.code,
                         abort.number};
    const char *text = abort.text ?: "";
    definitions_write_fields(EXTENDED_SCRIPT_TRACE, fields, sizeof fields / sizeof *fields, text,
                             strnlen(text, 500));
}

static void note_own_aborts(void)
{
    static _Atomic bool is_noted;
    if (!atomic_exchange(&is_noted, true))
        problem_note(false, "counting lines makes LuaJIT abort every trace; record without coverage "
                            "to see what it compiles");
}

static void record_event(struct lua lua)
{
    const char *what = (const char *)CALL(lua, lua_tolstring, ARGUMENT_WHAT, NULL) ?: "";
    if (strcmp(what, "flush") == 0) {
        write_trace(TRACE_FLUSHED, 0, (struct trace){0}, (struct abort){0});
        return;
    }
    uint32_t number = (uint32_t)CALL(lua, lua_tointeger, ARGUMENT_TRACE);
    uintptr_t key = luajit_trace_key(luajit_dialect.global((const struct lua_thread *)lua.thread), number);
    struct trace *trace = script_table_add(script_key_add(KEY_TRACE, key), &(struct trace){0}, sizeof *trace);
    if (!trace)
        return;
    if (strcmp(what, "start") == 0) {
        *trace = (struct trace){location_of_event(lua), (uint32_t)CALL(lua, lua_tointeger, ARGUMENT_FIRST),
                                (int32_t)CALL(lua, lua_tointeger, ARGUMENT_SECOND)};
    } else if (strcmp(what, "stop") == 0) {
        lua_code_generation++;
        write_trace(TRACE_FINISHED, number, *trace, (struct abort){0});
    } else if (strcmp(what, "abort") == 0) {
        write_trace(TRACE_ABORTED, number, *trace, abort_of_event(lua));
        if (lua.runtime->counts_lines)
            note_own_aborts();
    }
}

struct trace_location traces_start(uintptr_t key)
{
    const struct trace *trace = script_table_find(script_key_add(KEY_TRACE, key));
    return trace ? trace->start : (struct trace_location){0};
}

/* A closure whose upvalue is the script's handler, or nil. */
static uintptr_t on_event(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                          struct thunk_call *call)
{
    (void)second, (void)third, (void)fourth;
    struct lua lua = {lua_runtime_of(call), thread};
    trace_guard_end(thread);
    if (recording_of(RECORDED_SCRIPTS) >= RECORDING_PAUSED)
        record_event(lua);
    bool lacks_function = (uintptr_t)function_at(lua, ARGUMENT_FUNCTION) == thread;
    if (type_at(lua, FIRST_UPVALUE) == TYPE_FUNCTION && !lacks_function) {
        int argument_count = (int)CALL(lua, lua_gettop, 0);
        CALL(lua, lua_pushvalue, FIRST_UPVALUE);
        CALL(lua, lua_insert, 1);
        CALL(lua, lua_call, argument_count, 0);
    }
    return 0;
}

/* Replaces the script's handler, on top of the stack, with ours around it. */
static void wrap_handler(struct lua lua)
{
    uintptr_t handler = lua_runtime_bind(lua.runtime, on_event, 0, 0);
    if (handler)
        CALL(lua, lua_pushcclosure, handler, 1);
}

/* Stands in for jit.attach(handler, event), which detaches the handler when there is no event. */
static uintptr_t on_attach(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                           struct thunk_call *call)
{
    struct lua lua = {lua_runtime_of(call), thread};
    const void *detached = type_at(lua, 2) <= TYPE_NIL ? function_at(lua, 1) : NULL;
    thunk_call_original(call, thread, second, third, fourth);
    CALL(lua, lua_settop, 1);
    CALL(lua, lua_getfield, REGISTRY, TRACE_HANDLERS);
    CALL(lua, lua_rawgeti, 2, lua.runtime->trace_handler_key);
    if (lua_is_our_function(function_at(lua, 3))) {
        CALL(lua, lua_getupvalue, 3, 1);
        if (!detached || function_at(lua, 4) != detached)
            return 0;
        CALL(lua, lua_pushnil, 0);
    }
    wrap_handler(lua);
    CALL(lua, lua_rawseti, 2, lua.runtime->trace_handler_key);
    return 0;
}

static void find_handler_key(struct lua lua)
{
    CALL(lua, lua_getfield, REGISTRY, TRACE_HANDLERS);
    for (CALL(lua, lua_pushnil, 0); (int)CALL(lua, lua_next, -2); CALL(lua, lua_settop, -2))
        if (lua_is_our_function(function_at(lua, -1)))
            lua.runtime->trace_handler_key = (int)CALL(lua, lua_tointeger, -2);
}

static void attach_handler(struct lua lua)
{
    static const char *const way[] = {"_LOADED", "jit", "attach"};
    CALL(lua, lua_pushvalue, REGISTRY);
    for (size_t i = 0; i < sizeof way / sizeof *way && type_at(lua, -1) == TYPE_TABLE; i++)
        CALL(lua, lua_getfield, -1, way[i]);
    struct luajit_function *attach = (struct luajit_function *)function_at(lua, -1);
    if (!attach || attach->number == LUAJIT_LUA_FUNCTION || thunk_of_function(attach->c_function))
        return;
    CALL(lua, lua_pushnil, 0);
    wrap_handler(lua);
    CALL(lua, lua_pushstring, "trace");
    CALL(lua, lua_call, 2, 0);
    find_handler_key(lua);
    attach->c_function =
        lua_runtime_bind(lua.runtime, on_attach, attach->c_function, 0) ?: attach->c_function;
}

/* Opening this library is what turns the compiler on. */
static uintptr_t on_open(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                         struct thunk_call *call)
{
    struct lua lua = {lua_runtime_of(call), thread};
    uintptr_t result = thunk_call_original(call, thread, second, third, fourth);
    if (lua.runtime->probe == PROBE_PASSED) {
        int top = (int)CALL(lua, lua_gettop, 0);
        attach_handler(lua);
        CALL(lua, lua_settop, top);
    }
    return result;
}

bool traces_patch(struct lua_runtime *runtime)
{
    static const enum lua_api needed[] = {
        API_lua_type,       API_lua_gettop, API_lua_tointeger,  API_lua_tolstring, API_lua_pushvalue,
        API_lua_insert,     API_lua_call,   API_lua_getfield,   API_lua_rawgeti,   API_lua_rawseti,
        API_lua_getupvalue, API_lua_next,   API_lua_pushstring, API_COUNT};
    return !runtime->api[API_luaopen_jit] ||
           (lua_runtime_has(runtime, needed) && trace_guard_patch(runtime) &&
            lua_runtime_patch(runtime, API_luaopen_jit, on_open, 0));
}
