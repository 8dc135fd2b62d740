/* What the stubs that rewritten code calls are made of. */

/* Below the frame pointer, after SAVE_SCRATCH. */
#define SAVED_RDI (-8)
#define SAVED_SIZE 80

.macro  FUNCTION name
        .p2align 5
        .globl  \name
        .hidden \name
        .type   \name, @function
\name:
.endm

.macro  SAVE registers:vararg
        .irp    register, \registers
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
.endm

.macro  RESTORE registers:vararg
        .irp    register, \registers
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
.endm

/* At a stub's start: makes a frame, and saves all that C code without vector registers may change. */
.macro  SAVE_SCRATCH
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        .irp    register, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax
        push    %\register
        .endr
        lahf
        seto    %al
        push    %rax
        and     $-16, %rsp
.endm

.macro  RESTORE_SCRATCH
        lea     -SAVED_SIZE(%rbp), %rsp
        pop     %rax
        add     $127, %al /* overflows if the flag was set */
        sahf
        .irp    register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
        pop     %\register
        .endr
        pop     %rbp
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
.endm
