/* The code of the thunks of thunk.h. */
#include "preload/script/common/thunk.h"

    .text
    .globl thunk_code, thunk_return
    .hidden thunk_code, thunk_return, thunk_table
    .type thunk_code, @function
    .balign THUNK_CODE_SIZE
thunk_code:
    .cfi_startproc
    .set index, 0
    .rept THUNK_COUNT
    endbr64
    lea thunk_table + index * THUNK_SIZE(%rip), %r11
    jmp .Lcall_handler
    .balign THUNK_CODE_SIZE
    .set index, index + 1
    .endr

/* Builds a struct thunk_call. */
.Lcall_handler:
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    .irp register, r15, r14, r13, r12, rbx, r9, r8, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    push $0
    .cfi_adjust_cfa_offset 8
    push $0
    .cfi_adjust_cfa_offset 8
    mov %rsp, %r8
    call *(%r11)
thunk_return:
    add $88, %rsp
    .cfi_def_cfa_offset 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size thunk_code, . - thunk_code

    .section .note.GNU-stack, "", @progbits
