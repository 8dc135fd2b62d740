/* What every hook needs: to be reached, and to call the function that it stands in for. */
#ifndef PRELOAD_HOOKS_TABLE_HOOK_H
#define PRELOAD_HOOKS_TABLE_HOOK_H

#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <threads.h>

#include "preload/base/lookup.h"
#include "preload/base/rebind.h"
#include "preload/hooks/table/hook_table.h"

/* A hook needs its row in hook_table.h as well. */
#define EXPORT __attribute__((visibility("default")))

#define HOOK_NUMBER(function, ...) HOOK_##function,
enum { HOOK_TABLE(HOOK_NUMBER, HOOK_NUMBER) HOOK_COUNT };

/* What each hook stands in for. Whoever diverts a function other than by export sets its slot first. */
extern INTERNAL void *_Atomic hook_originals[HOOK_COUNT];

static inline void *hook_next(void *_Atomic *original, const char *name)
{
    void *next = atomic_load_explicit(original, memory_order_relaxed);
    if (unlikely(!next)) {
        next = lookup_next(name);
        atomic_store_explicit(original, next, memory_order_relaxed);
    }
    return next;
}

/* NEXT(close)(descriptor) calls the close that the target would have got without us. */
#define NEXT(function) ((__typeof__(&(function)))hook_next(&hook_originals[HOOK_##function], #function))

/* The same for a rebound hook: ORIGINAL(hook_new)(size). */
#define ORIGINAL(function) \
    ((__typeof__(&(function)))atomic_load_explicit(&hook_originals[HOOK_##function], memory_order_relaxed))

void *hook_new(size_t size);
void *hook_aligned_new(size_t size, size_t alignment);
__typeof__(posix_spawn) hook_pidfd_spawn, hook_pidfd_spawnp;

#define LOCK_PROTOTYPE(name, ...) __typeof__(name) hook_##name;
LOCK_FUNCTIONS(LOCK_PROTOTYPE, )

/* Hooks that one library provides, and that are rebound together. */
enum hook_group { HOOKS_OF_OPERATOR_NEW, HOOKS_OF_PIDFD_SPAWN, HOOKS_OF_LOCKS };

enum { HOOK_GROUP_MAX_SIZE = 23 };

/* Sets the group's originals, and gives what rebind needs. Returns the number of rebindings: 0, with nothing
 * set, unless `provider` has the whole group. */
size_t hook_group_prepare(enum hook_group group, const struct loaded_module *provider,
                          struct rebinding rebindings[HOOK_GROUP_MAX_SIZE]);

#endif
