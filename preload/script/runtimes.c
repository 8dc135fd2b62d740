#include "preload/script/runtimes.h"

#include <stdio.h>
#include <string.h>

#include "preload/base/lookup.h"
#include "preload/script/lua/attach.h"
#include "preload/script/other_runtimes.h"
#include "preload/script/python/python.h"
#include "preload/script/spidermonkey/spidermonkey.h"
#include "preload/script/v8/v8.h"
#include "recorder/format/script_records.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/problems.h"

/* Every Lua and LuaJIT has this among its messages. */
#define LUA_MESSAGE "attempt to compare two %s values"

struct sighting {
    struct lua_sighting lua;
    struct v8_sighting v8;
    struct python_api python;
    const struct other_runtime *other;
};

static void look_at_symbol(void *context, const struct module_symbol *symbol)
{
    struct sighting *sighting = context;
    lua_sighting_add(&sighting->lua, symbol);
    v8_sighting_add(&sighting->v8, symbol);
    python_sighting_add(&sighting->python, symbol);
    sighting->other = other_runtime_of_symbol(symbol->name) ?: sighting->other;
}

static void note_unknown(const struct loaded_module *module, const struct sighting *sighting)
{
    if (sighting->other)
        other_runtime_note(sighting->other, module);
    else if ((image_settings.named & RECORDED_SCRIPTS) &&
             module_find_bytes(module, LUA_MESSAGE, strlen(LUA_MESSAGE)))
        problem_note(false, "the Lua in %s was left alone: the file has no symbols for it", module->path);
}

/* Exported names alone, which cost a lookup each. The command finds a private runtime on the stacks. */
static void note_unrecorded(const struct loaded_module *module)
{
    const char *language = lookup_symbol(module->map, "luaL_newstate")             ? "Lua"
                           : lookup_symbol(module->map, "_ZN2v82V810GetVersionEv") ? "JavaScript"
                           : spidermonkey_is_in(module)                            ? "JavaScript"
                           : lookup_symbol(module->map, "Py_GetVersion")           ? "Python"
                                                                                   : NULL;
    if (language && image_settings.recorded & RECORDED_HEAP)
        problem_note(false, "%s has a %s runtime, " SCRIPTS_UNRECORDED_WORDS, module->path, language);
    if (image_settings.recorded & RECORDED_HEAP)
        other_runtime_note_exported(module);
}

/* How far runtimes_join has come. */
static struct joining {
    uint64_t image_id;
    const struct loaded_module *module;
    struct symbol_slice slice;
    struct sighting sighting;
    char refusal[sizeof(struct attach_reply){0}.complaint];
} joining;

static void note_too_late(const struct loaded_module *module, const char *runtime)
{
    snprintf(joining.refusal, sizeof joining.refusal,
             "%s in %s cannot be joined late, so it has no script frames; start it with `libtrace record`",
             runtime, module->path);
    problem_note(false, "%s", joining.refusal);
}

/* `request` is NULL but for a module that is running already. */
static void take_up(const struct loaded_module *module, struct sighting *sighting,
                    const struct attach_request *request)
{
    /* Its contexts are known only from when they are made. */
    if (spidermonkey_is_in(module) && (request || image_library_is_late))
        note_too_late(module, "SpiderMonkey");
    else if (spidermonkey_is_in(module))
        spidermonkey_attach(module);
    python_attach(module, &sighting->python);
    /* What V8 is told could not be taken back at a detach. */
    if (sighting->v8.version && (request || image_library_is_late))
        note_too_late(module, "V8");
    else if (sighting->v8.version)
        v8_attach(module, &sighting->v8);
    if (lua_sighting_is_runtime(&sighting->lua)) {
        struct lua_runtime *runtime = lua_runtime_add(module, &sighting->lua);
        if (runtime && request)
            lua_attach_running(runtime, request);
        else if (runtime)
            lua_attach(runtime);
    } else if (!sighting->v8.version) {
        note_unknown(module, sighting);
    }
}

static void on_loaded(struct loaded_module *module)
{
    if (!image_status() || module->is_recorder)
        return;
    if (!(image_settings.recorded & RECORDED_SCRIPTS)) {
        note_unrecorded(module);
    } else if (!image_is_attaching) {
        struct sighting sighting = {0};
        module_symbols_visit(module, look_at_symbol, &sighting);
        take_up(module, &sighting, NULL);
    }
}

/* False if it is overdue. */
static bool join_module(const struct loaded_module *module, const struct attach_request *request,
                        uint64_t deadline)
{
    joining.slice.deadline = deadline;
    module_symbols_visit_slice(module, &joining.slice, look_at_symbol, &joining.sighting);
    if (joining.slice.is_cut)
        return false;
    recording_hide_begin();
    take_up(module, &joining.sighting, request);
    recording_hide_end();
    return true;
}

const char *runtimes_join(const struct attach_request *request, uint64_t deadline)
{
    if (!(image_settings.recorded & RECORDED_SCRIPTS))
        return "";
    if (joining.image_id != image_id())
        joining = (struct joining){.image_id = image_id(), .module = modules_first()};
    for (; joining.module; joining.module = joining.module->next) {
        if (joining.module->map && !joining.module->is_recorder &&
            !join_module(joining.module, request, deadline))
            return NULL;
        joining.slice.done = 0;
        joining.sighting = (struct sighting){0};
    }
    return joining.refusal;
}

void runtimes_leave(void)
{
    python_detach();
}

static void on_unloaded(struct loaded_module *module)
{
    lua_runtime_remove(module);
    spidermonkey_forget(module);
    python_module_unloaded(module);
}

const struct observer runtimes_observer = {.forked = python_forked,
                                           .forked_unrecorded = python_forked,
                                           .module_loaded = on_loaded,
                                           .module_unloaded = on_unloaded};
