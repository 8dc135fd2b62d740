#include <cpuid.h>
#include <stdbool.h>

#include "call_stubs.h"

bool call_stubs_have_xsave; /* read by call_stubs.S */

void call_stubs_prepare(void)
{
    unsigned eax, ebx, ecx, edx;
    if (!call_stubs_have_xsave && __get_cpuid(1, &eax, &ebx, &ecx, &edx))
        call_stubs_have_xsave = ecx & bit_OSXSAVE;
}
