#include <sys/syscall.h>

        .text
        .p2align 2
        .globl  start_task
        .hidden start_task
        .type   start_task, @function
start_task:
        .cfi_startproc
        bti     c
        mov     x9, x2
        mov     x10, x3
        mov     x2, #0
        mov     x3, #0
        mov     x4, #0
        mov     x8, #SYS_clone
        svc     #0
        cbz     x0, 1f
        ret
1:      .cfi_undefined x30
        mov     x0, x10
        blr     x9
        mov     x0, #0
        mov     x8, #SYS_exit
        svc     #0
        brk     #0
        .cfi_endproc
        .size   start_task, . - start_task

        .section .note.GNU-stack, "", @progbits
