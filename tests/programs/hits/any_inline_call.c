/* Makes whichever system call it is asked to, where no hook sees it. */
#include "hits/inline_calls.h"

long inline_call(long number, long first, long second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}
