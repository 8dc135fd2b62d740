/* A hook for each row of hooks/table/allocator_entries.h. A row's index is INDEX_ and its name. */
#ifndef PRELOAD_HOOKS_HEAP_ENTRY_HOOKS_H
#define PRELOAD_HOOKS_HEAP_ENTRY_HOOKS_H

#include <string.h>

#include "preload/hooks/table/allocator_entries.h"
#include "recorder/base/compiler.h"
#include "recorder/elf/module.h"

/* Every entry takes at most six words and gives at most one, so one type serves for all. */
typedef void *entry_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

enum entry_shape {
    RETURNS,      /* the new block */
    RETURNS_TEXT, /* a new string, which gives the size */
    STORES,       /* the new block through a pointer, and returns 0 */
    RESIZES,      /* as realloc does */
    STRETCHES,    /* the block in place, and returns the size that it then has */
    FREES,
    DESTROYS /* a mimalloc heap, with the blocks in it */
};

#define ENTRY_INDEX(name, ...) INDEX_##name,
enum { ALLOCATOR_ENTRIES(ENTRY_INDEX) ENTRY_COUNT };

enum { FIRST_UNEXPORTED = INDEX_reallocarray, FIRST_OF_C_LIBRARY = INDEX___libc_malloc };

/* What each hook calls, and whose that is. There is one hook for each name, so it serves one allocator. */
extern INTERNAL entry_function *entry_originals[ENTRY_COUNT];
extern INTERNAL const struct loaded_module *entry_providers[ENTRY_COUNT];

/* The first row's name, which the others follow. */
extern INTERNAL const char entry_names[];

static inline const char *entry_name_after(const char *name)
{
    return name + strlen(name) + 1;
}

entry_function *entry_hook_at(size_t index);

/* Known allocators are compiled apart from their callers, and get the quicker hooks. Any other gets a
 * register-preserving stub. */
void *entry_hook_for_patch(size_t index, bool is_known);

#endif
