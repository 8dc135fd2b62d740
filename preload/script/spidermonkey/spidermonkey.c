#include "preload/script/spidermonkey/spidermonkey.h"

#include <stdlib.h>
#include <string.h>

#include "js_machine_code.h"
#include "preload/base/lookup.h"
#include "preload/rewrite/entry_patch.h"
#include "preload/script/spidermonkey/backtrace.h"
#include "preload/script/spidermonkey/splice.h"
#include "recorder/scripts/script_frames.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"

#define VERSION_SYMBOL "_Z27JS_GetImplementationVersionv"

static const struct js_release releases[] = {
    {102, "_Z17JS_PCToLineNumberP8JSScriptPhPj", "_Z23JS_GetFunctionDisplayIdP10JSFunction", 0},
    {128, "_Z17JS_PCToLineNumberP8JSScriptPhPN2JS28LimitedColumnNumberOneOriginE",
     "_Z35JS_GetMaybePartialFunctionDisplayIdP10JSFunction", 1},
};

struct js_engine js_engine;
__thread struct js_thread js_thread;

static struct js_context *(*new_context)(uint32_t heap_limit, void *parent);
static void (*destroy_context)(struct js_context *context);
static bool (*watch_weak_pointers)(struct js_context *context, void (*callback)(void *, void *), void *data);

/* The collector calls this before it frees anything, and after it has moved things. */
static void on_weak_pointers(void *tracer, void *data)
{
    (void)tracer, (void)data;
    js_thread.epoch++;
}

static struct js_context *on_new_context(uint32_t heap_limit, void *parent)
{
    struct js_context *context = new_context(heap_limit, parent);
    if (context && js_backtrace_prepare() && watch_weak_pointers(context, on_weak_pointers, NULL))
        js_thread = (struct js_thread){context, js_thread.epoch + 1};
    return context;
}

static void on_destroy_context(struct js_context *context)
{
    js_thread.context = NULL;
    destroy_context(context);
}

static void *find(const char *symbol, bool *is_missing)
{
    void *address = lookup_address(js_engine.module->map, symbol, NULL);
    *is_missing |= !address;
    return address;
}

static const char *hook_engine(void)
{
    bool lacks = false;
    js_engine.heap_state = find("_ZN2JS16RuntimeHeapStateEv", &lacks);
    js_engine.dump_backtrace = find("_ZN2js13DumpBacktraceEP9JSContextP8_IO_FILE", &lacks);
    js_engine.frame_script = find("_ZNK2js19ProfilingStackFrame6scriptEv", &lacks);
    js_engine.frame_function = find("_ZNK2js19ProfilingStackFrame8functionEv", &lacks);
    js_engine.frame_bytecode = find("_ZNK2js19ProfilingStackFrame2pcEv", &lacks);
    js_engine.script_file = find("_Z20JS_GetScriptFilenameP8JSScript", &lacks);
    js_engine.script_line = find("_Z26JS_GetScriptBaseLineNumberP9JSContextP8JSScript", &lacks);
    js_engine.bytecode_line = find(js_engine.release->line_symbol, &lacks);
    js_engine.function_name = find(js_engine.release->name_symbol, &lacks);
    js_engine.string_to_utf8 =
        find("_ZN2JS25DeflateStringToUTF8BufferEP14JSLinearStringN7mozilla4SpanIcLm18446744073709551615EEE",
             &lacks);
    watch_weak_pointers = find("_Z30JS_AddWeakPointerZonesCallbackP9JSContextPFvP8JSTracerPvES3_", &lacks);
    void *hide_caller = find("_ZN2JS18HideScriptedCallerEP9JSContext", &lacks);
    void *makes = find("_Z13JS_NewContextjP9JSRuntime", &lacks);
    void *destroys = find("_Z17JS_DestroyContextP9JSContext", &lacks);
    if (lacks)
        return "the file lacks some of its symbols";
    if (!(js_engine.activation_offset = js_code_first_member_read(hide_caller)))
        return "that build is not known";
    return entry_patch(destroys, on_destroy_context, (void **)&destroy_context)
               ?: entry_patch(makes, on_new_context, (void **)&new_context);
}

static const char *take_up(const struct loaded_module *module, unsigned major)
{
    const struct js_release *release = NULL;
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (releases[i].major == major)
            release = &releases[i];
    if (!release)
        return "only versions 102 and 128 are known";
    /* The engine's native frames are left out, and the host's must not go with them. */
    if (!strstr(module->path, "/libmozjs"))
        return "it is not a libmozjs of its own";
    if (js_engine.module)
        return "the process has two";
    js_engine = (struct js_engine){.module = module, .release = release};
    const char *reason = hook_engine();
    if (!reason)
        stacks_add_splicer(js_splice);
    return reason;
}

bool spidermonkey_is_in(const struct loaded_module *module)
{
    return lookup_symbol(module->map, VERSION_SYMBOL) != NULL;
}

void spidermonkey_attach(const struct loaded_module *module)
{
    const char *(*version)(void) = lookup_address(module->map, VERSION_SYMBOL, NULL);
    char *rest;
    unsigned major = (unsigned)strtoul(version() + strcspn(version(), "0123456789"), &rest, 10);
    unsigned minor = *rest ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    script_note_runtime(RUNTIME_SPIDERMONKEY, major, minor);
    const char *reason =
        image_settings.recorded & (RECORDED_HEAP | RECORDED_MAPPINGS) ? take_up(module, major) : NULL;
    if (reason)
        problem_note(false, "SpiderMonkey %u in %s was left alone, so stacks have no JavaScript: %s", major,
                     module->path, reason);
    if (image_settings.recorded & RECORDED_COVERAGE)
        problem_note(false, "the lines of JavaScript are not counted; gjs --coverage-prefix does that");
}

void spidermonkey_forget(const struct loaded_module *module)
{
    if (module == js_engine.module)
        js_engine.module = NULL;
}
