#include "preload/hooks/table/hook.h"

void *_Atomic hook_originals[HOOK_COUNT];

static const struct rebound_hook {
    const char *symbol;
    void *function;
    unsigned number;
    enum hook_group group;
} rebound_hooks[] = {
#define REBOUND_ROW(function, symbol, group) {symbol, function, HOOK_##function, group},
    HOOK_TABLE(HOOK_SKIP, REBOUND_ROW)};

size_t hook_group_prepare(enum hook_group group, const struct loaded_module *provider,
                          struct rebinding rebindings[HOOK_GROUP_MAX_SIZE])
{
    unsigned numbers[HOOK_GROUP_MAX_SIZE];
    size_t count = 0;
    for (size_t i = 0; i < sizeof rebound_hooks / sizeof *rebound_hooks; i++) {
        const struct rebound_hook *hook = &rebound_hooks[i];
        if (hook->group != group)
            continue;
        const Elf64_Sym *symbol = lookup_symbol(provider->map, hook->symbol);
        if (!symbol || count == HOOK_GROUP_MAX_SIZE)
            return 0;
        numbers[count] = hook->number;
        rebindings[count++] = (struct rebinding){symbol, provider->bias + symbol->st_value, hook->function};
    }
    for (size_t i = 0; i < count; i++)
        hook_originals[numbers[i]] = (void *)rebindings[i].original;
    return count;
}
