/* Assembler macros for functions that only jump on, to an address that is looked up at the first call. A jump
 * leaves the stack as it is, so it serves for variadic functions and for setjmp too. Arguments in vector
 * registers do not survive the lookup. */

/* Once in a file. `finder` is void *finder(const char *name). */
.macro  LAZY_JUMP_BINDER finder
        .text
        .type   lazy_jump_bind, @function
/* %r11 points to the address, which the name follows. */
lazy_jump_bind:
        .cfi_startproc
        .irp    register, rax, rdi, rsi, rdx, rcx, r8, r9, r11, r11 /* an odd number aligns the stack */
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        lea     8(%r11), %rdi
        call    \finder
        mov     (%rsp), %r11
        mov     %rax, (%r11)
        .irp    register, r11, r11, r9, r8, rcx, rdx, rsi, rdi, rax
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     *(%r11)
        .cfi_endproc
        .size   lazy_jump_bind, . - lazy_jump_bind
.endm

/* Defines the hidden function `name`, in sections that the linker drops if nothing calls it. */
.macro  LAZY_JUMP name, target
        .section .data.lazy_jump.\name, "aw", @progbits
        .p2align 3
1:      .quad   0
        .asciz  "\target"

        .section .text.lazy_jump.\name, "ax", @progbits
        .globl  \name
        .hidden \name
        .type   \name, @function
\name:
        .cfi_startproc
        endbr64
        lea     1b(%rip), %r11
        cmpq    $0, (%r11)
        je      lazy_jump_bind
        jmp     *(%r11)
        .cfi_endproc
        .size   \name, . - \name
.endm
