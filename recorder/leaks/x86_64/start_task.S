#include <sys/syscall.h>

    .text
    .globl start_task
    .hidden start_task
    .type start_task, @function
start_task:
    .cfi_startproc
    mov %rdx, %r9
    mov %rcx, %r8
    xor %edx, %edx
    xor %r10d, %r10d
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined %rip
    mov %r8, %rdi
    call *%r9
    xor %edi, %edi
    mov $SYS_exit, %eax
    syscall
    hlt
    .cfi_endproc
    .size start_task, . - start_task

    .section .note.GNU-stack, "", @progbits
