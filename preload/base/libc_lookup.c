/* Finds the functions of libc_calls.S. It can call none of them itself. */
#include <sys/rseq.h>

#include "preload/base/lookup.h"

/* The loader checks no version for those functions. This variable is as old as the newest that we need,
 * _dl_find_object, so that the loader names a glibc before 2.35 as the trouble. */
static const void *const oldest_glibc __attribute__((used, retain)) = &__rseq_size;

void *libc_lookup(const char *name);

/* The C library was loaded with the program, so the search ends before any module that may be unloaded. */
void *libc_lookup(const char *name)
{
    for (const struct link_map *module = _r_debug.r_map->l_next; module; module = module->l_next) {
        void *address = lookup_is_c_library(module) ? lookup_address(module, name, NULL) : NULL;
        if (address)
            return address;
    }
    __builtin_trap();
}
