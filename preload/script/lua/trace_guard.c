#include "preload/script/lua/trace_guard.h"

#include <string.h>

#include "argument_loads.h"
#include "recorder/store/problems.h"

enum {
    PROLOGUE_MAX_SIZE = 96,
    EVENT_NUMBER_MASK = 7, /* the rest of an event is its key among the handlers */
    STACK_SLOT_LIMIT = 65500,
    HANDLER_SLOTS = 100,
};

/* The function that starts by making a string of the table's name, or 0. */
static uintptr_t function_with_load(const struct loaded_module *module, const char *at, const char *end,
                                    uintptr_t name)
{
    if (!(at = argument_load_find(at, end, module->bias, name)))
        return 0;
    uintptr_t start = module_function_around((uintptr_t)at).start;
    return (uintptr_t)at - start < PROLOGUE_MAX_SIZE ? start : 0;
}

/* lj_vmevent_prepare, which has no symbol in a stripped file. */
static uintptr_t find_prepare(const struct loaded_module *module)
{
    uintptr_t name = module_find_bytes(module, TRACE_HANDLERS, sizeof TRACE_HANDLERS), found = 0;
    for (unsigned i = 0; name && !found && i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        const char *code = (const char *)(module->bias + segment->p_vaddr);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || segment->p_filesz < PROLOGUE_MAX_SIZE)
            continue;
        found = function_with_load(module, code, code + segment->p_filesz, name);
    }
    return found;
}

/* The thread stands in for the function of its bottom frame, and has a number where a function has. */
static void set_bottom_function(uintptr_t thread, uint8_t number)
{
    ((struct luajit_function *)thread)->number = number;
}

static void note_skipped_event(void)
{
    static _Atomic bool is_noted;
    if (!atomic_exchange(&is_noted, true))
        problem_note(false, "traces that LuaJIT tried with its stack about to overflow are not listed");
}

/* Pushes the event's handler and a spare slot, or returns 0. */
static uintptr_t on_prepare(uintptr_t thread, uintptr_t event, uintptr_t third, uintptr_t fourth,
                            struct thunk_call *call)
{
    if (((int)event & ~EVENT_NUMBER_MASK) != lua_runtime_of(call)->trace_handler_key)
        return thunk_call_original(call, thread, event, third, fourth);
    const struct luajit_thread *own = luajit_thread((const struct lua_thread *)thread);
    if (own->top - own->stack > (STACK_SLOT_LIMIT - HANDLER_SLOTS) * sizeof(uint64_t)) {
        note_skipped_event();
        return 0;
    }
    uintptr_t arguments = thunk_call_original(call, thread, event, third, fourth);
    const struct luajit_function *handler =
        arguments ? luajit_function_in(((const uint64_t *)own->top)[-2]) : NULL;
    if (lua_is_our_function(handler) &&
        !lua_script_step(&luajit_dialect, (const struct lua_thread *)thread).prototype)
        set_bottom_function(thread, LUAJIT_LUA_FUNCTION);
    return arguments;
}

void trace_guard_end(uintptr_t thread)
{
    set_bottom_function(thread, LUAJIT_C_FUNCTION);
}

bool trace_guard_patch(struct lua_runtime *runtime)
{
    runtime->api[API_lj_vmevent_prepare] =
        runtime->api[API_lj_vmevent_prepare] ?: (any_function *)find_prepare(runtime->module);
    return runtime->api[API_lj_vmevent_prepare] &&
           lua_runtime_patch(runtime, API_lj_vmevent_prepare, on_prepare, 0);
}
