#include "preload/script/python/own_code.h"

#include <string.h>

#include "recorder/base/prefix.h"
#include "recorder/modules/module_symbols.h"
#include "recorder/os/list.h"

enum { RANGE_MAX = 8 };

struct function {
    struct code_range code;
    bool is_pythons;
};

struct functions {
    LIST(struct function) list;
};

static struct code_range ranges[RANGE_MAX];
static size_t range_count;

/* A host's own built-in modules have names of the last kind too. */
static void add_function(void *context, const struct module_symbol *symbol)
{
    struct functions *functions = context;
    if (!symbol->is_function || !symbol->is_global || starts_with(symbol->name, "PyInit_"))
        return;
    LIST_ADD(functions->list, {symbol->address, symbol->address + symbol->size},
             starts_with(symbol->name + (*symbol->name == '_'), "Py"));
}

/* The run of Python's functions around an address that no function of the host interrupts. */
static struct code_range run_around(const struct functions *functions, uintptr_t address)
{
    struct code_range room = {0, UINTPTR_MAX}, run = {0};
    FOR_EACH(function, functions->list)
    {
        uintptr_t start = function->code.start;
        if (!function->is_pythons && code_range_holds(room, start))
            *(start < address ? &room.start : &room.end) = start;
    }
    FOR_EACH(function, functions->list)
    if (function->is_pythons && code_range_holds(room, function->code.start))
        code_range_add(&run, function->code);
    return run;
}

bool python_own_code_holds(uintptr_t address)
{
    for (size_t i = 0; i < range_count; i++)
        if (code_range_holds(ranges[i], address))
            return true;
    return false;
}

/* The linker keeps a library's functions together, but in several runs: the hot ones, the cold and the rest.
 */
static void find_in_host(const struct loaded_module *module)
{
    struct functions functions = {0};
    module_symbols_visit(module, add_function, &functions);
    for (size_t i = 0; i < functions.list.count && range_count < RANGE_MAX; i++) {
        const struct function *function = &functions.list.items[i];
        if (function->is_pythons && !python_own_code_holds(function->code.start)) {
            ranges[range_count] = run_around(&functions, function->code.start);
            range_count += ranges[range_count].start < ranges[range_count].end;
        }
    }
    LIST_FREE(functions.list);
}

void python_own_code_find(const struct loaded_module *module)
{
    const char *name = basename(module->file);
    range_count = 0;
    if (starts_with(name, "python") || starts_with(name, "libpython"))
        ranges[range_count++] = (struct code_range){module->start, module->end};
    else
        find_in_host(module);
}
