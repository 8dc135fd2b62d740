/* Functions that need their instructions where they are, each for its own reason. */
#include <stdio.h>

/* The note is the one that <sys/sdt.h> writes. */
static __attribute__((noinline)) int with_probe(int value)
{
    __asm__ volatile("1: nop\n.pushsection .note.stapsdt, \"\", @note\n.balign 4\n.long 8, 3f - 2f, 3\n"
                     ".asciz \"stapsdt\"\n2: .quad 1b, 0, 0\n.asciz \"app\", \"step\", \"\"\n3: .balign 4\n"
                     ".popsection");
    return value + 1;
}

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
    printf("%d %d %d\n", with_probe(1), with_slow_path(1), with_inline_argument()); /* runs 1 */
    return 0;
}
