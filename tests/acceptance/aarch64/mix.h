/* A long sum in the whole length of the SVE registers, the scratch registers and the carry flag. */
#include <stdint.h>
#include <sys/auxv.h>

#define can_mix() (getauxval(AT_HWCAP) & HWCAP_SVE)

struct digest {
    uint64_t vector, scalar;
};

void mix(long steps, struct digest *out);
__asm__(".pushsection .text\n"
        ".arch_extension sve\n"
        ".type mix, %function\n"
        "mix:\n"
        ".cfi_startproc\n"
        "   ptrue p1.d\n"
        "   .irp n,0,1,2,7,16,31\n"
        "   index z\\n\\().d, x0, #7\n"
        "   .endr\n"
        "   .irp n,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n"
        "   add x\\n, x0, #\\n\n"
        "   .endr\n"
        "   cmp x0, #0\n"
        "1: .irp n,1,2,7,16,31\n"
        "   add z0.d, p1/m, z0.d, z\\n\\().d\n"
        "   .endr\n"
        "   .irp n,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n"
        "   adcs x\\n, x\\n, x2\n"
        "   adcs x2, x2, x\\n\n"
        "   .endr\n"
        "   sub x0, x0, #16\n"
        "   tbz x0, #63, 1b\n"
        "   uaddv d0, p1, z0.d\n"
        "   str d0, [x1]\n"
        "   str x2, [x1, #8]\n"
        "   ret\n"
        ".cfi_endproc\n"
        ".size mix, . - mix\n"
        ".popsection");
