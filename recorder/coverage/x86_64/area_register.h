/* The register through which rewritten code reaches its thread's counters: gs, which the ABI leaves unused.
 */
#ifndef RECORDER_COVERAGE_X86_64_AREA_REGISTER_H
#define RECORDER_COVERAGE_X86_64_AREA_REGISTER_H

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

#include "recorder/os/os.h"

static inline bool area_register_set(const uint8_t *base)
{
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        return os_call(SYS_arch_prctl, ARCH_SET_GS, base) == 0;
    __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    return true;
}

static inline const uint8_t *area_register_get(void)
{
    const uint8_t *base = NULL;
    os_call(SYS_arch_prctl, ARCH_GET_GS, &base);
    return base;
}

#endif
