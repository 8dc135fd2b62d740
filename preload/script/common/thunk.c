#include "preload/script/common/thunk.h"

#include <stddef.h>

#include "recorder/os/os.h"

_Static_assert(sizeof(struct thunk) == THUNK_SIZE, "thunk_code.S steps through the table by this size");

extern INTERNAL const char thunk_code[];
INTERNAL struct thunk thunk_table[THUNK_COUNT];

struct thunk *thunk_bind(thunk_handler *handler, void *owner, any_function *original, uintptr_t detail)
{
    for (struct thunk *thunk = thunk_table; thunk < thunk_table + THUNK_COUNT; thunk++)
        if (thunk->is_ready && thunk->handler == handler && thunk->owner == owner &&
            thunk->original == original && thunk->detail == detail)
            return thunk;
    for (struct thunk *thunk = thunk_table; thunk < thunk_table + THUNK_COUNT; thunk++) {
        void *nobody = NULL;
        if (atomic_compare_exchange_strong(&thunk->owner, &nobody, owner)) {
            thunk->handler = handler;
            thunk->original = original;
            thunk->detail = detail;
            thunk->is_ready = true;
            return thunk;
        }
    }
    return NULL;
}

void thunk_release_all(const void *owner)
{
    for (struct thunk *thunk = thunk_table; thunk < thunk_table + THUNK_COUNT; thunk++) {
        if (thunk->owner == owner) {
            thunk->is_ready = false;
            thunk->owner = NULL;
        }
    }
}

void *thunk_function(const struct thunk *thunk)
{
    return (void *)(thunk_code + (thunk - thunk_table) * THUNK_CODE_SIZE);
}

const struct thunk *thunk_of_function(uintptr_t function)
{
    uintptr_t index = (function - (uintptr_t)thunk_code) / THUNK_CODE_SIZE;
    return index < THUNK_COUNT ? &thunk_table[index] : NULL;
}
