/* What every hook needs: to be exported, and to find the function that it stands in front of. */
#ifndef PRELOAD_HOOK_H
#define PRELOAD_HOOK_H

#include <link.h>
#include <stdatomic.h>

#include "recorder/os/os.h"

#define EXPORT __attribute__((visibility("default")))

/* The default version of a symbol in the first module after this library that defines it, or NULL. Unlike
 * dlsym it takes no lock, allocates nothing and leaves dlerror alone, so it works at any time. It also looks
 * into modules opened with RTLD_LOCAL; a search that gets that far must not race with dlclose. */
void *hook_find_next(const char *name);

/* The entry of one module's dynamic symbol table that defines `name`, or NULL. */
const Elf64_Sym *hook_find_symbol(const struct link_map *module, const char *name);

/* Its address, resolved if it is an indirect function. `size` may be NULL. */
void *hook_find_in(const struct link_map *module, const char *name, size_t *size);

/* Whether the module refers to `name` and does not define it. */
bool hook_imports(const struct link_map *module, const char *name);

const struct link_map *hook_own_module(void);

/* The C library if it was loaded before this one, which then stands in front of nothing; else NULL.
 * hook_find_next starts there. */
const struct link_map *hook_earlier_c_library(void);

static inline void *hook_next(void *_Atomic *cache, const char *name)
{
    void *next = atomic_load_explicit(cache, memory_order_relaxed);
    if (unlikely(!next)) {
        next = hook_find_next(name);
        atomic_store_explicit(cache, next, memory_order_relaxed);
    }
    return next;
}

/* NEXT(close)(descriptor) calls the close that the target would have got without us. */
#define NEXT(function)                                                   \
    (__extension__({                                                     \
        static void *_Atomic next_definition;                            \
        (__typeof__(&(function)))hook_next(&next_definition, #function); \
    }))

#endif
