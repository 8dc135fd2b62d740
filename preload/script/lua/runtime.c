#include "preload/script/lua/runtime.h"

#include <string.h>

#include "preload/rewrite/entry_patch.h"
#include "recorder/base/prefix.h"
#include "recorder/scripts/script_table.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"

enum { RUNTIME_MAX = 8, NEAR_TOP = 16 };

static const char *const api_names[] = {
#define LUA_API_NAME(name) #name,
    LUA_API(LUA_API_NAME)
#undef LUA_API_NAME
};

_Atomic uint32_t lua_code_generation;
static struct lua_runtime runtimes[RUNTIME_MAX];

const struct lua_runtime *lua_runtime_at(uintptr_t address)
{
    for (const struct lua_runtime *runtime = runtimes; runtime < runtimes + RUNTIME_MAX; runtime++)
        if (code_range_holds(runtime->code, address))
            return runtime;
    return NULL;
}

/* Lua can be compiled as C++, where "_Z9lua_closeP9lua_State" stands for lua_close. */
static const char *plain_name(const char *name, size_t *size)
{
    *size = 0;
    if (name[0] == '_' && name[1] == 'Z')
        for (name += 2; *name >= '0' && *name <= '9'; name++)
            *size = *size * 10 + (size_t)(*name - '0');
    if (name[0] != 'l' || (name[1] != 'u' && name[1] != 'j'))
        return NULL;
    *size = *size ? strnlen(name, *size) : strlen(name);
    return name;
}

/* luaV_execute, lj_tab_new. Hosts name functions of their own lua_* and luaL_*. */
static bool is_internal_name(const char *name, size_t size)
{
    return strncmp(name, "lj_", 3) == 0 || (size > 5 && strncmp(name, "lua", 3) == 0 &&
                                            strchr("CDEFGHKMOSTUVXYZ", name[3]) && name[4] == '_');
}

void lua_sighting_add(struct lua_sighting *sighting, const struct module_symbol *symbol)
{
    size_t size;
    const char *name = symbol->is_function ? plain_name(symbol->name, &size) : NULL;
    /* A compiler moves the cold parts of all functions, the host's too, to one place. */
    if (!name || strchr(name, '.'))
        return;
    struct code_range code = {symbol->address, symbol->address + symbol->size};
    if (is_internal_name(name, size))
        code_range_add(&sighting->code, code);
    for (size_t i = 0; i < API_COUNT; i++) {
        if (strncmp(name, api_names[i], size) == 0 && api_names[i][size] == 0) {
            sighting->api[i] = (any_function *)symbol->address;
            code_range_add(&sighting->code, code);
        }
    }
}

static const struct lua_dialect *dialect_of(any_function *const *api)
{
    if (api[API_luaJIT_setmode] || api[API_luaopen_jit])
        return &luajit_dialect;
    if (api[API_lua_newuserdatauv] || api[API_lua_resetthread] || api[API_lua_setcstacklimit])
        return api[API_lua_pcallk] && !api[API_luaL_openselectedlibs] ? &lua54_dialect : NULL;
    if (api[API_lua_rotate])
        return api[API_lua_pcallk] ? &lua53_dialect : NULL;
    return api[API_lua_pcall] && !api[API_lua_pcallk] ? &lua51_dialect : NULL;
}

static struct lua_runtime *runtime_of_module(const struct loaded_module *module)
{
    for (struct lua_runtime *runtime = runtimes; runtime < runtimes + RUNTIME_MAX; runtime++)
        if (runtime->module == module)
            return runtime;
    return NULL;
}

static void make_late(struct lua_runtime *runtime)
{
    static const enum lua_api calls[PROTECTED_CALL_COUNT] = {API_lua_pcall, API_lua_pcallk, API_lua_cpcall,
                                                             API_lua_resume};
    runtime->is_late = true;
    for (size_t i = 0; i < PROTECTED_CALL_COUNT; i++)
        runtime->protected_calls[i] = module_function_around((uintptr_t)runtime->api[calls[i]]);
}

struct lua_runtime *lua_runtime_add(const struct loaded_module *module, const struct lua_sighting *sighting)
{
    const struct lua_dialect *dialect = dialect_of(sighting->api);
    struct lua_runtime *runtime = runtime_of_module(module) ?: runtime_of_module(NULL);
    if (!dialect || !runtime) {
        problem_note(false, "the Lua in %s was left alone: %s", module->path,
                     dialect ? "the process has too many" : "it is not Lua 5.1, 5.3, 5.4 or LuaJIT");
        return NULL;
    }
    if (!runtime->module)
        *runtime = (struct lua_runtime){.module = module, .dialect = dialect, .code = sighting->code};
    if (starts_with(basename(module->path), "liblua"))
        runtime->code = (struct code_range){module->start, module->end};
    memcpy(runtime->api, sighting->api, sizeof runtime->api);
    if (image_is_attaching || image_library_is_late)
        make_late(runtime);
    return runtime;
}

void lua_runtime_remove(const struct loaded_module *module)
{
    struct lua_runtime *runtime = runtime_of_module(module);
    if (!runtime)
        return;
    thunk_release_all(runtime);
    *runtime = (struct lua_runtime){0};
}

bool lua_runtime_patch(struct lua_runtime *runtime, enum lua_api function, thunk_handler *handler,
                       uintptr_t detail)
{
    any_function *entry = runtime->api[function];
    if (!entry)
        return true;
    struct thunk *thunk = runtime->thunks[function] =
        runtime->thunks[function] ?: thunk_bind(handler, runtime, entry, detail);
    const char *reason = thunk ? entry_patch((void *)entry, thunk_function(thunk), (void **)&thunk->original)
                               : "too many functions are patched";
    if (reason)
        problem_note(false, "%s in %s could not be hooked: %s", api_names[function], runtime->module->path,
                     reason);
    else
        runtime->api[function] = thunk->original;
    return !reason;
}

bool lua_runtime_has(const struct lua_runtime *runtime, const enum lua_api *functions)
{
    while (*functions != API_COUNT && runtime->api[*functions])
        functions++;
    return *functions == API_COUNT;
}

uintptr_t lua_runtime_bind(struct lua_runtime *runtime, thunk_handler *handler, uintptr_t original,
                           uintptr_t detail)
{
    const struct thunk *thunk = thunk_bind(handler, runtime, (any_function *)original, detail);
    if (thunk)
        return (uintptr_t)thunk_function(thunk);
    problem_note(true, "the program has too many different Lua allocators and hooks to follow them all");
    return 0;
}

struct script_function *lua_function_of(const struct lua_dialect *dialect,
                                        const struct lua_prototype *prototype)
{
    struct lua_function_info info = dialect->describe(prototype);
    if (!info.has_lines && info.line == 0)
        return script_function_named(info.is_builtin ? "builtin" : "stripped function");
    return script_function_at(script_chunk_of(info.chunk_name), info.line,
                              (uint64_t)info.last_line << 32 | info.code_count);
}

struct lua_step lua_script_step(const struct lua_dialect *dialect, const struct lua_thread *thread)
{
    struct lua_step steps[NEAR_TOP];
    struct lua_span span = lua_span_of_thread(dialect, thread);
    const struct lua_step *end = dialect->read_stack(&span, steps, steps + NEAR_TOP);
    for (const struct lua_step *step = steps; step < end; step++)
        if (step->prototype && !dialect->describe(step->prototype).is_builtin)
            return *step;
    return (struct lua_step){0};
}

uint32_t lua_line_of(const struct lua_dialect *dialect, struct lua_step step)
{
    struct lua_function_info info = dialect->describe(step.prototype);
    if (lua_step_kind(step) != STEP_LINE || !info.has_lines)
        return 0;
    uint32_t done = (uint32_t)((const uint32_t *)step.key - info.code);
    if (done > info.code_count)
        return 0;
    return done ? dialect->line_at(step.prototype, done - 1) : info.line;
}

/* The module's record is never reused, though its addresses are. */
static uint64_t builtin_key(const struct lua_runtime *runtime, struct lua_step step)
{
    return script_key_add(script_key_add(KEY_BUILTIN, (uintptr_t)runtime->module), step.key);
}

void lua_builtin_add(const struct lua_runtime *runtime, struct lua_step step, const char *name)
{
    struct script_function *function = script_function_named(name);
    script_table_add(builtin_key(runtime, step), &function, sizeof function);
}

struct script_function *lua_builtin_of(const struct lua_runtime *runtime, struct lua_step step)
{
    struct script_function **function = script_table_find(builtin_key(runtime, step));
    return function ? *function : NULL;
}
