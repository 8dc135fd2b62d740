/* System calls that no hook sees, for unhooked.c. */
#include "hits/inline_calls.h"

#include <sys/syscall.h>

long inline_mprotect(long address, long size, long protection)
{
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(SYS_mprotect), "D"(address), "S"(size), "d"(protection)
                     : "rcx", "r11", "memory");
    return result;
}

long inline_getpid(void)
{
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getpid) : "rcx", "r11", "memory");
    return result;
}
