/* Closures for C: a function pointer that carries a handler and its data. A process may hold several
 * runtimes, allocators and debug hooks, and none of the callbacks of Lua's API has an argument to say which.
 */
#ifndef PRELOAD_SCRIPT_COMMON_THUNK_H
#define PRELOAD_SCRIPT_COMMON_THUNK_H

#include "thunk_frame.h"

#define THUNK_COUNT 256
#define THUNK_SIZE 40

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Gets the first four integer arguments; the others are in `call`. */
typedef uintptr_t thunk_handler(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                                struct thunk_call *call);

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct thunk {
    thunk_handler *handler;
    void *_Atomic owner; /* NULL while the thunk is free */
    any_function *original;
    uintptr_t detail;
    _Atomic bool is_ready;
};

extern const char thunk_return[] __attribute__((visibility("hidden")));

/* The thunk with these members, made if need be; NULL when all are in use. Works in a signal handler. */
struct thunk *thunk_bind(thunk_handler *handler, void *owner, any_function *original, uintptr_t detail);

/* Frees the thunks of an owner whose code is gone. */
void thunk_release_all(const void *owner);

void *thunk_function(const struct thunk *thunk);

/* NULL for a function that is no thunk. */
const struct thunk *thunk_of_function(uintptr_t function);

static inline uintptr_t thunk_call_original(const struct thunk_call *call, uintptr_t first, uintptr_t second,
                                            uintptr_t third, uintptr_t fourth)
{
    return call->thunk->original(first, second, third, fourth, call->fifth, call->sixth);
}

#endif
#endif
