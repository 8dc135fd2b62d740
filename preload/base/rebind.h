/* Diverts functions that a shared library exports, without exporting their names from this one: programs test
 * for names such as sdallocx to learn which allocator they have. Changes no code. */
#ifndef PRELOAD_BASE_REBIND_H
#define PRELOAD_BASE_REBIND_H

#include <stddef.h>

#include "recorder/modules/modules.h"

struct rebinding {
    const Elf64_Sym *symbol; /* in the provider's dynamic symbol table */
    uintptr_t original;
    void *replacement;
};

/* References that are bound already are changed, and so is the provider's symbol table, for lazy binding,
 * dlsym and later modules. Call it from an observer's module_loaded. False if some memory could not be
 * written. */
bool rebind(const struct loaded_module *provider, const struct rebinding *rebindings, size_t count);

/* The symbol table alone. */
bool rebind_symbols(const struct loaded_module *provider, const struct rebinding *rebindings, size_t count);

/* Whether a loaded module imports any of these names, of which the last is NULL. If none does, as in most
 * programs, rebind_symbols is enough, and spares the slow search of every module's references. */
bool rebind_is_needed(const char *const *names);

/* For a library that `libtrace attach` has loaded: takes back every rebinding so far, makes them all again,
 * or drops those of a provider that is gone. Hold the loader's main lock. */
void rebind_undo_all(void);
void rebind_redo_all(void);
void rebind_forget(struct loaded_module *module);

#endif
