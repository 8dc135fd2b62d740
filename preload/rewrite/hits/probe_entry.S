/* probe_entry: what each stub calls. A probe can stand anywhere in a function, so every register and flag is
 * kept. It takes little stack, as it may run on a coroutine's: the rest is saved on the recorder's own. */

    .text
    .globl probe_entry
    .hidden probe_entry
    .type probe_entry, @function
probe_entry:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushf
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    cld
    lea 8(%rbp), %rdi
    and $-16, %rsp
#ifdef __AVX__ /* the library's own code may then change the upper halves */
    lea probe_fired(%rip), %rcx
    call call_with_vectors_saved
#else
    sub $256, %rsp
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\number, 16 * \number(%rsp)
    .endr
    call probe_fired
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 16 * \number(%rsp), %xmm\number
    .endr
#endif
    lea -80(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    popf
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size probe_entry, . - probe_entry

    .section .note.GNU-stack, "", @progbits
