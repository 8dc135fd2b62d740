/* Finds the code that gives a constant address as a call's second argument. */
#ifndef PRELOAD_SCRIPT_LUA_X86_64_ARGUMENT_LOADS_H
#define PRELOAD_SCRIPT_LUA_X86_64_ARGUMENT_LOADS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The first such instruction between `code` and `end`, or NULL. */
static inline const char *argument_load_find(const char *code, const char *end, uintptr_t bias,
                                             uintptr_t address)
{
    static const struct {
        const char *operation;
        bool is_relative;
    } loads[] = {
        {"\x48\x8d\x35", true}, /* lea distance(%rip), %rsi */
        {"\xbe", false},        /* mov $address, %esi */
    };
    int32_t operand;
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++) {
        size_t size = strlen(loads[i].operation);
        for (const char *at = code;
             (at = memmem(at, (size_t)(end - at) - sizeof operand, loads[i].operation, size)); at++) {
            memcpy(&operand, at + size, sizeof operand);
            if ((loads[i].is_relative ? (uintptr_t)at + size + sizeof operand : bias) + operand == address)
                return at;
        }
    }
    return NULL;
}

#endif
