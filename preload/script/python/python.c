#include "preload/script/python/python.h"

#include <string.h>

#include "preload/base/lookup.h"
#include "preload/rewrite/entry_patch.h"
#include "preload/script/python/allocator.h"
#include "preload/script/python/chain.h"
#include "preload/script/python/merge.h"
#include "preload/script/python/own_code.h"
#include "preload/script/python/stack.h"
#include "recorder/base/prefix.h"
#include "recorder/leaks/anchor.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"

#define SYMBOL(name, member)                      \
    {                                             \
        name, offsetof(struct python_api, member) \
    }

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    SYMBOL("Py_GetVersion", version),
    SYMBOL("Py_IsInitialized", is_initialized),
    SYMBOL("PyConfig_Clear", clear_config),
    SYMBOL("PyMem_GetAllocator", get_allocator),
    SYMBOL("PyMem_SetAllocator", set_allocator),
    SYMBOL("PyObject_GetArenaAllocator", get_arena_allocator),
    SYMBOL("PyObject_SetArenaAllocator", set_arena_allocator),
    SYMBOL("_PyMem_GetCurrentAllocatorName", allocator_name),
    SYMBOL("PyGILState_GetThisThreadState", own_thread),
    SYMBOL("_PyThreadState_UncheckedGet", running_thread),
    SYMBOL("PyThreadState_GetUnchecked", running_thread), /* its name from 3.13 on */
    SYMBOL("PyEval_GetGlobals", running_globals),
    SYMBOL("PyCode_Addr2Line", line_at),
    SYMBOL("_PyEval_EvalFrameDefault", evaluate),
    SYMBOL("_PyRuntime", runtime_state),
    SYMBOL("PyCode_Type", code_type),
    SYMBOL("PyUnicode_Type", string_type),
};

enum { SYMBOL_COUNT = sizeof symbols / sizeof *symbols };

struct python_interpreter python;

static enum { UNSEEN, REFUSED, JOINED } standing;
static void (*original_clear_config)(void *config);

static void **slot_of(struct python_api *api, size_t symbol)
{
    return (void **)((char *)api + symbols[symbol].offset);
}

void python_sighting_add(struct python_api *sighting, const struct module_symbol *symbol)
{
    for (size_t i = 0; starts_with(symbol->name + (*symbol->name == '_'), "Py") && i < SYMBOL_COUNT; i++)
        if (strcmp(symbol->name, symbols[i].name) == 0)
            *slot_of(sighting, i) = (void *)symbol->address;
}

/* A running program's file may have been replaced. And a host that names a variable of the library has the
 * copy of it that is used. False if something is missing. */
static bool complete(const struct loaded_module *module, struct python_api *api)
{
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        void **slot = slot_of(api, i);
        bool is_variable = slot >= &api->runtime_state;
        void *copy = is_variable ? lookup_address(_r_debug.r_map, symbols[i].name, NULL) : NULL;
        *slot = copy ?: *slot ?: lookup_address(module->map, symbols[i].name, NULL);
    }
    for (size_t i = 0; i < SYMBOL_COUNT; i++)
        if (!*slot_of(api, i))
            return false;
    return true;
}

static void note_left_alone(const struct loaded_module *module, const char *reason)
{
    problem_note(
        false,
        "the Python in %s has no lines, and its small objects are seen only with PYTHONMALLOC=malloc: "
        "%s",
        module->path, reason);
}

#define UNKNOWN_VERSION "only CPython 3.9 to 3.14 is known"

/* 0 unless it is Python 3. */
static unsigned minor_version(void)
{
    const char *text = python.api.version();
    unsigned minor = 0;
    for (const char *digit = text + 2; starts_with(text, "3.") && *digit >= '0' && *digit <= '9'; digit++)
        minor = minor * 10 + (unsigned)(*digit - '0');
    return minor;
}

static bool recognise(void)
{
    unsigned minor = minor_version();
    bool is_known = minor >= PYTHON_FIRST_MINOR && minor <= PYTHON_LAST_MINOR;
    if (is_known && python_layout_read(&python.layout, minor, python.module, python.api.runtime_state,
                                       python.api.code_type))
        return true;
    note_left_alone(python.module,
                    is_known ? "this build's structures are not the usual ones" : UNKNOWN_VERSION);
    return false;
}

static void note_limits(void)
{
    script_note_runtime(RUNTIME_PYTHON, 3, python.layout.minor);
    if (image_settings.named & RECORDED_COVERAGE)
        problem_note(false, "the lines that Python runs are not counted; use coverage.py for those");
}

static void join(void)
{
    if (standing == UNSEEN && (standing = recognise() ? JOINED : REFUSED) == JOINED) {
        note_limits();
        python_merge_start();
        chain_start_checks();
        frames_set_interpreter(python.module, python_own_code_holds);
        python_code_watch();
        /* Python never frees an immortal string, and drops its table of them when it shuts down. */
        if (python.layout.minor >= 12)
            anchor_note_python((struct scan_python){(uintptr_t)python.api.runtime_state,
                                                    (uintptr_t)python.api.string_type,
                                                    python.layout.is_free_threaded});
        python_stack_read_frames(true);
    }
    if (standing == JOINED)
        python_allocator_wrap();
}

/* Each start of Python chooses its allocators, dropping any of ours, and then clears a configuration before
 * it makes its first object. The functions that start it are often inlined, and this one is not. */
static void clear_config(void *config)
{
    if (recording_of(RECORDED_SCRIPTS) >= RECORDING_PAUSED)
        join();
    original_clear_config(config);
}

static void await_start(void)
{
    /* A detach could come between the two changes that this makes. */
    if (!image_is_attaching && !image_library_is_late)
        python_allocator_keep_statistics();
    const char *refusal = entry_patch(python.api.clear_config, clear_config, (void **)&original_clear_config);
    if (!refusal)
        return;
    join();
    problem_note(
        false,
        "the start of the Python in %s could not be followed (%s), so its small objects are missed if it "
        "has PYTHONMALLOC or -X dev, or is started twice",
        python.module->path, refusal);
}

void python_attach(const struct loaded_module *module, struct python_api *sighting)
{
    if (!sighting->version && !lookup_symbol(module->map, "Py_GetVersion"))
        return;
    if (python.module && python.module != module) {
        note_left_alone(module, "the process has another Python already");
    } else if (!complete(module, sighting)) {
        note_left_alone(module, UNKNOWN_VERSION);
    } else {
        python.module = module;
        python.api = *sighting;
        python_own_code_find(module);
        if (image_is_attaching && python.api.is_initialized())
            join();
        else
            await_start();
    }
}

void python_detach(void)
{
    if (standing == JOINED) {
        python_allocator_unwrap();
        python_stack_read_frames(false);
        python_code_unwatch();
        frames_set_interpreter(python.module, NULL);
    }
    standing = UNSEEN;
}

void python_module_unloaded(const struct loaded_module *module)
{
    if (module != python.module)
        return;
    python_stack_read_frames(false);
    frames_set_interpreter(module, NULL);
    python_allocator_forget();
    python.module = NULL;
    standing = UNSEEN;
}

void python_forked(void)
{
    if (!image_is_attaching)
        python_stack_forget_readers();
}
