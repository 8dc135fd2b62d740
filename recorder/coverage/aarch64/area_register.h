/* No register leads to a thread's counters, as no code is rewritten to count on this processor. */
#ifndef RECORDER_COVERAGE_AARCH64_AREA_REGISTER_H
#define RECORDER_COVERAGE_AARCH64_AREA_REGISTER_H

#include "recorder/os/os.h"

static inline bool area_register_set(const uint8_t *base)
{
    (void)base;
    return false;
}

static inline const uint8_t *area_register_get(void)
{
    return NULL;
}

#endif
