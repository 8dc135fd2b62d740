/* The registers that unwinding follows, each known or not. */
#ifndef RECORDER_ELF_REGISTERS_H
#define RECORDER_ELF_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "dwarf_registers.h"

struct registers {
    uintptr_t values[DWARF_REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

static inline bool registers_get(const struct registers *registers, uint64_t number, uintptr_t *value)
{
    if (number >= DWARF_REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uintptr_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

#endif
