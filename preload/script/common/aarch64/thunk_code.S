/* The code of the thunks of thunk.h. */
#include "preload/script/common/thunk.h"

#define FRAME_SIZE 144
#define RECORD 112

        .text
        .globl  thunk_code, thunk_return
        .hidden thunk_code, thunk_return, thunk_table
        .type   thunk_code, @function
        .balign THUNK_CODE_SIZE
thunk_code:
        .cfi_startproc
        .set    index, 0
        .rept   THUNK_COUNT
        bti     c
        adrp    x17, thunk_table + index * THUNK_SIZE
        add     x17, x17, :lo12:thunk_table + index * THUNK_SIZE
        b       .Lcall_handler
        .set    index, index + 1
        .endr

/* Builds a struct thunk_call. */
.Lcall_handler:
        mov     x16, sp
        stp     xzr, x17, [sp, #-FRAME_SIZE]!
        .cfi_def_cfa_offset FRAME_SIZE
        stp     x4, x5, [sp, #16]
        stp     x19, x20, [sp, #32]
        stp     x21, x22, [sp, #48]
        stp     x23, x24, [sp, #64]
        stp     x25, x26, [sp, #80]
        stp     x27, x28, [sp, #96]
        stp     x29, x30, [sp, #RECORD]
        .cfi_offset x29, RECORD - FRAME_SIZE
        .cfi_offset x30, RECORD + 8 - FRAME_SIZE
        stp     x16, xzr, [sp, #RECORD + 16]
        mov     x4, sp
        ldr     x16, [x17]
        blr     x16
thunk_return:
        ldr     x30, [sp, #RECORD + 8]
        add     sp, sp, #FRAME_SIZE
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   thunk_code, . - thunk_code

        .section .note.GNU-stack, "", @progbits
