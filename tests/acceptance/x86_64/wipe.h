/* What the cases of leaks/ do in assembly. */
__attribute__((naked, noipa, unused)) static void wipe(int avx __attribute__((unused)),
                                                       int avx512 __attribute__((unused)))
{
    __asm__("   test %esi, %esi\n"
            "   jz 1f\n"
            "   .irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
            "   vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
            "   .endr\n"
            "1: test %edi, %edi\n"
            "   jz 2f\n"
            "   vzeroall\n"
            "2: .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
            "   pxor %xmm\\n, %xmm\\n\n"
            "   .endr\n"
            "   sub $65536, %rsp\n"
            "   mov %rsp, %rdi\n"
            "   mov $65536, %ecx\n"
            "   xor %eax, %eax\n"
            "   rep stosb\n"
            "   add $65536, %rsp\n"
            "   .irp r,rdx,rsi,rdi,r8,r9,r10,r11\n"
            "   xor %\\r, %\\r\n"
            "   .endr\n"
            "   ret\n");
}

/* Zeroes the 64 KB below the caller's frame and every register that a call may change. */
#define scrub() wipe(__builtin_cpu_supports("avx"), __builtin_cpu_supports("avx512f"))

/* Inverts the address, adds one to `settled`, and counts at the address for ever. */
#define count_in_register(address, settled) \
    __asm__ volatile("not %0; lock incl %1; 1: incq (%0); pause; jmp 1b" : "+r"(address), "+m"(settled))
