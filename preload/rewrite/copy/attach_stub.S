/* counters_attach_stub: calls counters_attach at a function's entry, where any register may hold an argument,
 * or a value that the caller knows its callee leaves alone. */

    .text
    .globl counters_attach_stub
    .hidden counters_attach_stub
    .type counters_attach_stub, @function
counters_attach_stub:
    .cfi_startproc
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    lea counters_attach(%rip), %rcx
    call call_with_vectors_saved
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc
    .size counters_attach_stub, . - counters_attach_stub

    .section .note.GNU-stack, "", @progbits
