/* The instructions that give a constant as a call's second argument. Four bytes of operand follow each. */
#ifndef PRELOAD_SCRIPT_LUA_X86_64_ARGUMENT_LOADS_H
#define PRELOAD_SCRIPT_LUA_X86_64_ARGUMENT_LOADS_H

#include <stdbool.h>

static const struct argument_load {
    const char *operation;
    bool is_relative;
} argument_loads[] = {
    {"\x48\x8d\x35", true}, /* lea distance(%rip), %rsi */
    {"\xbe", false},        /* mov $address, %esi */
};

#endif
