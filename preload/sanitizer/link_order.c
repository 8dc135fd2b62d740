#include "preload/sanitizer/link_order.h"

#include <string.h>

#include "preload/base/lookup.h"
#include "preload/base/rebind.h"
#include "recorder/modules/modules.h"
#include "recorder/os/memory.h"

/* An executable's own definition comes before ours, so the runtime is given both. */
static const char *(*programs_options)(void);

static const char *joined_options(void)
{
    const char *given = programs_options();
    char *joined = given ? memory_allocate(strlen(given) + sizeof ":" LINK_ORDER_OPTION) : NULL;
    if (!joined)
        return LINK_ORDER_OPTION;
    stpcpy(stpcpy(joined, LINK_ORDER_OPTION ":"), given);
    return joined;
}

static void join_options(struct loaded_module *module)
{
    const Elf64_Sym *symbol =
        module->is_executable ? lookup_symbol(module->map, "__asan_default_options") : NULL;
    if (!symbol || !lookup_next("__asan_init"))
        return;
    programs_options = (void *)(module->bias + symbol->st_value);
    module_id(module);
    rebind(module, &(struct rebinding){symbol, (uintptr_t)programs_options, joined_options}, 1);
}

const struct observer asan_options_observer = {.module_loaded = join_options};
