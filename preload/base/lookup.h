/* Looks up the dynamic symbols of loaded modules, without the loader's help. */
#ifndef PRELOAD_BASE_LOOKUP_H
#define PRELOAD_BASE_LOOKUP_H

#include <link.h>

#include "recorder/os/os.h"

/* The default version of a symbol in the first module after this library that defines it, or NULL. Unlike
 * dlsym it takes no lock, allocates nothing and leaves dlerror alone, so it works at any time. It also looks
 * into modules opened with RTLD_LOCAL; a search that gets that far must not race with dlclose. */
void *lookup_next(const char *name);
bool lookup_next_is_c_library(const char *name);

/* The entry of one module's dynamic symbol table that defines `name`, or NULL. */
const Elf64_Sym *lookup_symbol(const struct link_map *module, const char *name);

/* Its address, resolved if it is an indirect function. `size` may be NULL. */
void *lookup_address(const struct link_map *module, const char *name, size_t *size);

/* The entries that define a symbol's name in other versions, one by one: `after` is NULL at first. */
const Elf64_Sym *lookup_older_version(const struct link_map *module, const Elf64_Sym *current,
                                      const Elf64_Sym *after);

/* Whether the module refers to `name` and does not define it. */
bool lookup_is_imported(const struct link_map *module, const char *name);

bool lookup_is_c_library(const struct link_map *module);

const struct link_map *lookup_own_module(void);

/* The C library if it was loaded before this one, which then stands in front of nothing; else NULL.
 * lookup_next starts there. */
const struct link_map *lookup_earlier_c_library(void);

#endif
