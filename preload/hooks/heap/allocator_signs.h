/* Tells from a module's symbols which allocator it holds, and so which of the entries' names it means. */
#ifndef PRELOAD_HOOKS_HEAP_ALLOCATOR_SIGNS_H
#define PRELOAD_HOOKS_HEAP_ALLOCATOR_SIGNS_H

#include "preload/base/lookup.h"
#include "preload/hooks/heap/entry_hooks.h"
#include "preload/sanitizer/allocations.h"

static inline bool module_defines(const struct loaded_module *module, const char *name)
{
    return lookup_symbol(module->map, name) != NULL;
}

static inline bool allocator_has_standard_name(const struct loaded_module *module)
{
    return module_defines(module, "malloc") || module_defines(module, "calloc") ||
           module_defines(module, "realloc");
}

/* Other projects use these prefixes too, for functions of any type. */
struct allocator_prefixes {
    bool is_mimalloc, is_tcmalloc;
};

static inline struct allocator_prefixes allocator_prefixes_of(const struct loaded_module *module)
{
    return (struct allocator_prefixes){module_defines(module, "mi_heap_malloc_small"),
                                       module_defines(module, "tc_malloc_skip_new_handler")};
}

static inline bool allocator_means(const char *name, struct allocator_prefixes prefixes)
{
    return (prefixes.is_mimalloc || strncmp(name, "mi_", 3) != 0) &&
           (prefixes.is_tcmalloc || strncmp(name, "tc_", 3) != 0);
}

/* A sanitizer has only the names that any allocator may have. */
static inline bool allocator_reports_itself(const struct loaded_module *module, size_t index,
                                            const char *name)
{
    return index < INDEX_mallocx &&
           sanitizer_allocations_include(sanitizer_runtime_in(module).allocator, name);
}

#endif
