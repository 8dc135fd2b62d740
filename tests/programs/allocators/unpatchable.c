/* A malloc that cannot be patched: it is shorter than a jump, and other code begins right after it. */
#include <stdlib.h>

__asm__(".text\n .globl malloc\n .type malloc, @function\n"
        "malloc:\n .cfi_startproc\n jmp 1f\n .cfi_endproc\n .size malloc, . - malloc\n"
        "1:\n .cfi_startproc\n jmp __libc_malloc@PLT\n .cfi_endproc\n");

int main(void)
{
    return !malloc(1);
}
