/* What the cases of leaks/ do in assembly. */
void wipe(void) __asm__("wipe");
__asm__(".pushsection .text\n"
        ".type wipe, %function\n"
        "wipe:\n"
        "   .irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "   movi v\\n\\().2d, #0\n"
        "   .endr\n"
        "   mov x0, #65536 / 16\n"
        "1: stp xzr, xzr, [sp, #-16]!\n"
        "   subs x0, x0, #1\n"
        "   b.ne 1b\n"
        "   add sp, sp, #65536\n"
        "   .irp n,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n"
        "   mov x\\n, #0\n"
        "   .endr\n"
        "   ret\n"
        ".popsection");

/* Zeroes the 64 KB below the caller's frame and every register that a call may change. */
#define scrub() wipe()

/* Inverts the address, adds one to `settled`, and counts at the address for ever. */
#define count_in_register(address, settled)                                \
    __asm__ volatile("   mvn %0, %0\n"                                     \
                     "1: ldaxr w9, %1; add w9, w9, 1; stlxr w10, w9, %1\n" \
                     "   cbnz w10, 1b\n"                                   \
                     "2: ldr x9, [%0]; add x9, x9, 1; str x9, [%0]; b 2b"  \
                     : "+r"(address), "+Q"(settled)                        \
                     :                                                     \
                     : "x9", "x10")
