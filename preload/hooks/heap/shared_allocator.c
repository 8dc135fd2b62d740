#include "preload/hooks/heap/shared_allocator.h"

#include "preload/base/rebind.h"
#include "preload/hooks/heap/allocator_signs.h"
#include "preload/hooks/heap/malloc.h"
#include "recorder/store/problems.h"

void allocator_rebind_library(const struct loaded_module *module, size_t first, size_t end)
{
    struct allocator_prefixes prefixes = allocator_prefixes_of(module);
    static struct rebinding rebindings[ENTRY_COUNT];
    size_t count = 0;
    const char *name = entry_names;
    for (size_t index = 0; index < end; index++, name = entry_name_after(name)) {
        const Elf64_Sym *symbol =
            index >= first && !entry_providers[index] ? lookup_symbol(module->map, name) : NULL;
        if (!symbol || !allocator_means(name, prefixes) || allocator_reports_itself(module, index, name))
            continue;
        entry_providers[index] = module;
        entry_originals[index] = lookup_address(module->map, name, NULL);
        rebindings[count++] =
            (struct rebinding){symbol, (uintptr_t)entry_originals[index], entry_hook_at(index)};
    }
    if (!rebind(module, rebindings, count))
        problem_note(true, "some calls to the allocator in %s are missing: they could not be rebound",
                     module->path);
}

/* The C library's own functions are reached as __libc_malloc, by dlsym with its handle, and from a library
 * opened with RTLD_DEEPBIND. Only the first can be bound by now, and looking for that is slow. */
void allocator_rebind_c_library(const struct loaded_module *module)
{
    struct rebinding rebindings[2 * (ENTRY_COUNT - FIRST_OF_C_LIBRARY)];
    size_t count = 0;
    const char *name = entry_names;
    hook_malloc_find_next();
    for (size_t index = 0; index < ENTRY_COUNT; index++, name = entry_name_after(name)) {
        if (index < FIRST_OF_C_LIBRARY)
            continue;
        const char *aliases[] = {name, name + strlen("__libc_")};
        entry_originals[index] = lookup_address(module->map, aliases[1], NULL);
        for (size_t i = 0; i < 2; i++) {
            const Elf64_Sym *symbol = lookup_symbol(module->map, aliases[i]);
            if (symbol && entry_originals[index])
                rebindings[count++] =
                    (struct rebinding){symbol, (uintptr_t)entry_originals[index], entry_hook_at(index)};
        }
    }
    if (rebind_is_needed((const char *const[]){"__libc_malloc", "__libc_free", "__libc_calloc",
                                               "__libc_realloc", "__libc_memalign", NULL}))
        rebind(module, rebindings, count);
    else
        rebind_symbols(module, rebindings, count);
}
