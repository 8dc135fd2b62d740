/* Finds the code that gives a constant address as a call's second argument. */
#ifndef PRELOAD_SCRIPT_LUA_X86_64_ARGUMENT_LOADS_H
#define PRELOAD_SCRIPT_LUA_X86_64_ARGUMENT_LOADS_H

#include <stdint.h>
#include <string.h>

/* The first such instruction between `code` and `end`, or NULL. */
static inline const char *argument_load_find(const char *code, const char *end, uintptr_t bias,
                                             uintptr_t address)
{
    static const char *const operations[] = {
        "\x48\x8d\x35", /* lea distance(%rip), %rsi */
        "\xbe",         /* mov $address, %esi */
    };
    int32_t operand;
    for (size_t way = 0; way < sizeof operations / sizeof *operations; way++) {
        size_t size = strlen(operations[way]);
        for (const char *at = code;
             (at = memmem(at, (size_t)(end - at) - sizeof operand, operations[way], size)); at++) {
            memcpy(&operand, at + size, sizeof operand);
            if ((way == 0 ? (uintptr_t)at + size + sizeof operand : bias) + operand == address)
                return at;
        }
    }
    return NULL;
}

#endif
