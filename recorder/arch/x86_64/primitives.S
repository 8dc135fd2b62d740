/* What C cannot say: a system call from one known address, a change of stack, and the flags. */
    .text

/* long os_enter_kernel(a, b, c, d, e, f, number) */
    .globl os_enter_kernel, os_kernel_return
    .hidden os_enter_kernel, os_kernel_return
    .type os_enter_kernel, @function
os_enter_kernel:
    .cfi_startproc
    mov 8(%rsp), %rax
    mov %rcx, %r10
    syscall
os_kernel_return:
    ret
    .cfi_endproc
    .size os_enter_kernel, . - os_enter_kernel

/* void os_call_on_stack(function, argument, top) */
    .globl os_call_on_stack
    .hidden os_call_on_stack
    .type os_call_on_stack, @function
os_call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size os_call_on_stack, . - os_call_on_stack

/* uint64_t cpu_flip_flags(flipped) */
    .globl cpu_flip_flags
    .hidden cpu_flip_flags
    .type cpu_flip_flags, @function
cpu_flip_flags:
    .cfi_startproc
    pushf
    .cfi_def_cfa_offset 16
    xor %rdi, (%rsp)
    mov (%rsp), %rax
    popf
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size cpu_flip_flags, . - cpu_flip_flags

    .section .note.GNU-stack, "", @progbits
