/* These are rebound, not patched: a patch would also catch the C library's calls to itself, which the hooks
 * do not expect. */
#include "preload/hooks/attach/exported_hooks.h"

#include "preload/hooks/table/hook.h"

#define ROW(function) {#function, HOOK_##function},
static const struct row {
    char name[32];
    uint16_t number;
} rows[] = {LATE_HOOKS(ROW)};

enum { ROW_COUNT = sizeof rows / sizeof *rows };

static bool is_provided_earlier(const struct link_map *map, const char *name)
{
    while ((map = map->l_prev) && map != _r_debug.r_map)
        if (lookup_symbol(map, name))
            return true;
    return false;
}

static bool rebind_provider(const struct link_map *map)
{
    struct rebinding rebindings[ROW_COUNT];
    size_t count = 0;
    for (const struct row *row = rows; row < rows + ROW_COUNT; row++) {
        const Elf64_Sym *symbol = lookup_symbol(map, row->name);
        if (!symbol || is_provided_earlier(map, row->name))
            continue;
        void *original = lookup_address(map, row->name, NULL);
        hook_originals[row->number] = original;
        rebindings[count++] = (struct rebinding){symbol, (uintptr_t)original,
                                                 lookup_address(lookup_own_module(), row->name, NULL)};
    }
    const struct loaded_module *module = modules_find((uintptr_t)map->l_ld);
    return !count || (module && rebind(module, rebindings, count));
}

/* The executable's own definitions would come before a preloaded library's too. */
bool exported_hooks_rebind(void)
{
    bool is_whole = true;
    for (const struct link_map *map = _r_debug.r_map->l_next; map; map = map->l_next) {
        is_whole &= rebind_provider(map);
        if (lookup_is_c_library(map))
            break;
    }
    return is_whole;
}
