/* What C cannot say: a system call from one known address, and a change of stack. */
        .text
        .p2align 2

/* long os_enter_kernel(a, b, c, d, e, f, number) */
        .globl  os_enter_kernel, os_kernel_return
        .hidden os_enter_kernel, os_kernel_return
        .type   os_enter_kernel, @function
os_enter_kernel:
        .cfi_startproc
        bti     c
        mov     x8, x6
        svc     #0
os_kernel_return:
        ret
        .cfi_endproc
        .size   os_enter_kernel, . - os_enter_kernel

/* void os_call_on_stack(function, argument, top) */
        .globl  os_call_on_stack
        .hidden os_call_on_stack
        .type   os_call_on_stack, @function
os_call_on_stack:
        .cfi_startproc
        bti     c
        stp     x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov     x29, sp
        .cfi_def_cfa_register x29
        mov     sp, x2
        mov     x2, x0
        mov     x0, x1
        blr     x2
        mov     sp, x29
        ldp     x29, x30, [sp], #16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   os_call_on_stack, . - os_call_on_stack

        .section .note.GNU-stack, "", @progbits
