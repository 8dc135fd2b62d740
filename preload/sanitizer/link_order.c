/* AddressSanitizer's library ends a program in which it is not the first one, though it works well behind
 * this one. An option turns that check off. */
#include <string.h>

#include "preload/hook.h"
#include "preload/rebind.h"
#include "recorder/os/memory.h"

#define OPTION "verify_asan_link_order=0"

EXPORT const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
    return OPTION;
}

/* An executable's own definition comes before ours, so the runtime is given both. */
static const char *(*programs_options)(void);

static const char *joined_options(void)
{
    const char *given = programs_options();
    char *joined = given ? memory_allocate(strlen(given) + sizeof ":" OPTION) : NULL;
    if (!joined)
        return OPTION;
    stpcpy(stpcpy(joined, OPTION ":"), given);
    return joined;
}

static void join_options(struct loaded_module *module)
{
    const Elf64_Sym *symbol =
        module->is_executable ? hook_find_symbol(module->map, "__asan_default_options") : NULL;
    if (!symbol || !hook_find_next("__asan_init"))
        return;
    programs_options = (void *)(module->bias + symbol->st_value);
    rebind(module, &(struct rebinding){symbol, (uintptr_t)programs_options, joined_options}, 1);
}

const struct observer asan_options_observer = {.module_loaded = join_options};
