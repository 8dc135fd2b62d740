#include "preserving_stubs.h"

    .text
    .globl preserving_stubs
    .hidden preserving_stubs
    .balign PRESERVING_STUB_SIZE
preserving_stubs:
    .set number, 0
    .rept PRESERVING_STUB_COUNT
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push $number
    jmp preserve_and_serve
    .cfi_endproc
    .balign PRESERVING_STUB_SIZE
    .set number, number + 1
    .endr

/* Completes a struct preserved_registers. */
    .type preserve_and_serve, @function
preserve_and_serve:
    .cfi_startproc
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    .irp register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .endr
    push $1
    mov %rsp, %rdi
    lea preserving_stubs_serve(%rip), %rcx
    call call_with_vectors_saved
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax
    pop %\register
    .endr
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size preserve_and_serve, . - preserve_and_serve

    .section .note.GNU-stack, "", @progbits
