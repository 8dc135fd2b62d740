/* Finds the code that gives a constant address as a call's second argument. */
#ifndef PRELOAD_SCRIPT_LUA_AARCH64_ARGUMENT_LOADS_H
#define PRELOAD_SCRIPT_LUA_AARCH64_ARGUMENT_LOADS_H

#include <stddef.h>

#include "a64.h"

/* The first such instruction between `code` and `end`, or NULL: adrp xN, page; ...; add x1, xN, #offset. */
static inline const char *argument_load_find(const char *code, const char *end, uintptr_t bias,
                                             uintptr_t address)
{
    enum { MOST_BETWEEN = 16, SECOND_ARGUMENT = 1 };
    const uint32_t *last = (const uint32_t *)end - 1;
    (void)bias;
    for (const uint32_t *at = (const uint32_t *)code; at < last; at++) {
        if (!a64_is_adrp(*at) || a64_target(*at, (uintptr_t)at) != a64_page(address))
            continue;
        for (const uint32_t *next = at + 1; next <= last && next <= at + MOST_BETWEEN; next++)
            if (*next == a64_add(SECOND_ARGUMENT, a64_destination(*at), address - a64_page(address)))
                return (const char *)at;
    }
    return NULL;
}

#endif
