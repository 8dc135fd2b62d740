/* Keeps its own data behind gs. */
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

static KEEP long read_second(void)
{
    long value;
    __asm__ volatile("mov %%gs:8, %0" : "=r"(value));
    return value;
}

int main(void)
{
    static long data[4096] = {0, 42};
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, data) == 0 && read_second() == 42);
    for (int i = 2; i < 4096; i++)
        CHECK(data[i] == 0);
    return 0;
}
