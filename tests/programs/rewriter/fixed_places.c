/* Functions that need their instructions where they are, each for its own reason. */
#include <stdio.h>

static __attribute__((noinline)) int with_slow_path(int value)
{
    __asm__ volatile(
        "testl %0, %0\njnz 2f\n1:\n.pushsection .text.slow, \"ax\"\n2: addl $10, %0\njmp 1b\n.popsection"
        : "+r"(value));
    return value;
}

/* The byte after the call is an argument, which happens to look like an instruction. */
int with_inline_argument(void);
__asm__(".text\n.type take_argument, @function\ntake_argument: .cfi_startproc\n"
        "popq %rcx\nmovzbl (%rcx), %eax\nincq %rcx\npushq %rcx\nret\n.cfi_endproc\n.size take_argument, . - "
        "take_argument\n"
        ".type with_inline_argument, @function\nwith_inline_argument: .cfi_startproc\n"
        "call take_argument\n.byte 0x90\naddl $1000, %eax\nret\n.cfi_endproc\n"
        ".size with_inline_argument, . - with_inline_argument");

int main(void)
{
    printf("%d %d\n", with_slow_path(1), with_inline_argument()); /* runs 1 */
    return 0;
}
