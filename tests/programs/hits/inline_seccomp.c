/* The same as any_inline_call.c for the one call that unhooked.c asks for, with its number in the code. */
#include <sys/syscall.h>

#include "hits/inline_calls.h"

long inline_call(long number, long first, long second, long third)
{
    __asm__ volatile("syscall"
                     : "=a"(number)
                     : "a"(SYS_seccomp), "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}
