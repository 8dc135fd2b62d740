#include <stdbool.h>
#include <sys/auxv.h>

#include "call_stubs.h"

bool call_stubs_have_sve; /* read by call_stubs.S */

void call_stubs_prepare(void)
{
    call_stubs_have_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
}
