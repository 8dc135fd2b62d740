/* The places in rewritten modules where a hook will see control arrive: the entries of measured functions,
 * and the return addresses that have a check. Lookups take no lock and use no vector register. */
#ifndef RECORDER_CALLS_MEASURED_CODE_H
#define RECORDER_CALLS_MEASURED_CODE_H

#include <stdatomic.h>

#include "recorder/os/os.h"

/* Never freed; used again once its module is gone. */
struct measured_code {
    struct measured_code *next;
    uintptr_t start;
    _Atomic size_t size; /* 0 while unused */
    uint8_t *bits;       /* one for each byte */

    /* If the copy has the probes of untimed_slots.h: each function's offset, in order, and the word from
     * which its probes read the offset of its slot. */
    uint32_t *functions;
    _Atomic uint32_t *slot_words;
    uint32_t function_count;
};

extern INTERNAL struct measured_code *_Atomic measured_code_list;

static inline size_t measured_code_bits_size(size_t size)
{
    return size / 8 + 1;
}

/* These three change the set, and run one at a time. NULL if there is no memory. */
struct measured_code *measured_code_add(uintptr_t start, size_t size);
void measured_code_mark(struct measured_code *code, size_t offset);
void measured_code_remove(struct measured_code *code);

/* NULL for an address in no rewritten module. */
static inline const struct measured_code *measured_code_at(uintptr_t address)
{
    for (const struct measured_code *code = measured_code_list; code; code = code->next) {
        size_t size = code->size;
        if (address - code->start < size)
            return code;
    }
    return NULL;
}

static inline bool measured_code_sees(const struct measured_code *code, uintptr_t address)
{
    return code && code->bits[(address - code->start) / 8] >> (address - code->start) % 8 & 1;
}

/* NULL if the function has none. */
static inline _Atomic uint32_t *measured_code_slot_word(uintptr_t function)
{
    const struct measured_code *code = measured_code_at(function);
    if (!code || !code->function_count)
        return NULL;
    uint32_t found = 0;
    for (uint32_t count = code->function_count; count > 1; count -= count / 2)
        found += code->start + code->functions[found + count / 2] <= function ? count / 2 : 0;
    return code->start + code->functions[found] == function ? &code->slot_words[found] : NULL;
}

#endif
