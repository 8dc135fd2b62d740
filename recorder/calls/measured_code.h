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
};

extern INTERNAL struct measured_code *_Atomic measured_code_list;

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

#endif
