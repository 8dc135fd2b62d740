/* Names the standard library's C functions as scripts do. A stripped runtime has no other names for them. */
#include "preload/script/lua/probe.h"

#include <string.h>

#include "preload/script/lua/steps.h"

#define FOREIGN_CALL_NAME "ffi call"

static const char script[] =
    "local name, prefix, library = ...\n"
    "local function name_all(prefix, library)\n"
    "  for key, value in next, library do\n"
    "    if type(key) == 'string' and type(value) == 'function' then name(prefix .. key, value) end\n"
    "  end\n"
    "  if library.wrap then name('coroutine.wrap', library.wrap(name_all)) end\n"
    "end\n"
    "name_all(prefix, library)\n"
    "if library.coroutine then name_all('coroutine.', library.coroutine) end\n"
    "if library.gmatch then name('string.gmatch', (library.gmatch('', ''))) end\n"
    "if library.gethook then library.sethook() library.gethook() end\n"
    "if library.cdef and debug then\n"
    "  name('" FOREIGN_CALL_NAME "', debug.getmetatable(library.new('int')).__call)\n"
    "  name_all('cdata.', debug.getmetatable(library.new('int')))\n"
    "  name_all('ffi.C.', debug.getmetatable(library.C))\n"
    "end\n"
    "if library.stdin then\n"
    "  name_all('file:', getmetatable(library.stdin).__index)\n"
    "  name('file:lines', (library.stdin:lines()))\n"
    "end\n"
    "if library.loaded then\n"
    "  name('require', require)\n"
    "  for _, searcher in next, library.searchers or library.loaders do name('require', searcher) end\n"
    "end\n";

static const struct {
    enum lua_api open;
    const char *prefix;
} libraries[] = {
    {API_luaopen_base, ""},          {API_luaopen_package, "package."}, {API_luaopen_coroutine, "coroutine."},
    {API_luaopen_string, "string."}, {API_luaopen_table, "table."},     {API_luaopen_math, "math."},
    {API_luaopen_io, "io."},         {API_luaopen_os, "os."},           {API_luaopen_debug, "debug."},
    {API_luaopen_utf8, "utf8."},     {API_luaopen_bit, "bit."},         {API_luaopen_ffi, "ffi."},
};

static uintptr_t on_name(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                         struct thunk_call *call)
{
    (void)second, (void)third, (void)fourth;
    struct lua_runtime *runtime = probe_of(call)->runtime;
    struct lua_step step =
        runtime->dialect->is_luajit
            ? luajit_step_of((const struct luajit_function *)LUA_CALL(runtime, lua_topointer, thread, 2))
            : lua_step_of(STEP_C_FUNCTION, LUA_CALL(runtime, lua_tocfunction, thread, 2));
    if (step.prototype)
        return 0;
    const char *name = (const char *)LUA_CALL(runtime, lua_tolstring, thread, 1, NULL);
    lua_builtin_add(runtime, step, name);
    if (strcmp(name, FOREIGN_CALL_NAME) == 0)
        runtime->foreign_call = step.key;
    if (strcmp(name, "debug.sethook") == 0)
        runtime->api[API_debug_sethook] = (any_function *)steps_c_function(step);
    if (strcmp(name, "debug.gethook") == 0)
        runtime->api[API_debug_gethook] = (any_function *)steps_c_function(step);
    if (modules_find(steps_c_function(step)) == runtime->module)
        code_range_add(&runtime->code, module_function_around(steps_c_function(step)));
    return 0;
}

void probe_builtin_names(struct probe *probe)
{
    static const enum lua_api needed[] = {API_luaopen_base, API_lua_pushstring, API_lua_tolstring, API_COUNT};
    struct lua_runtime *runtime = probe->runtime;
    uintptr_t thread = probe->thread;
    if (!lua_runtime_has(runtime, needed) ||
        !(runtime->dialect->is_luajit || runtime->api[API_lua_tocfunction]))
        return;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        LUA_CALL(runtime, lua_settop, thread, 0);
        if (!runtime->api[libraries[i].open] || !probe_load(probe, thread, script))
            continue;
        probe_push_handler(probe, thread, on_name);
        LUA_CALL(runtime, lua_pushstring, thread, libraries[i].prefix);
        LUA_CALL(runtime, lua_pushcclosure, thread, runtime->api[libraries[i].open], 0);
        if (probe_call(probe, thread, 0, 1))
            probe_call(probe, thread, 3, 0);
    }
}
