#include "preserving_stubs.h"

#define FRAME_SIZE 192
#define RECORD 160

/* The linker may use x16 and x17 on the way to any function, so no caller keeps values there. */
        .text
        .globl  preserving_stubs
        .hidden preserving_stubs
        .type   preserving_stubs, @function
        .balign PRESERVING_STUB_SIZE
preserving_stubs:
        .cfi_startproc
        .set    number, 0
        .rept   PRESERVING_STUB_COUNT
        bti     c
        mov     x17, #number
        b       .Lserve
        .balign PRESERVING_STUB_SIZE
        .set    number, number + 1
        .endr

/* Builds a struct preserved_registers. */
.Lserve:
        mov     x16, #1
        stp     x16, x0, [sp, #-FRAME_SIZE]!
        .cfi_def_cfa_offset FRAME_SIZE
        stp     x1, x2, [sp, #16]
        stp     x3, x4, [sp, #32]
        stp     x5, x6, [sp, #48]
        stp     x7, x8, [sp, #64]
        stp     x9, x10, [sp, #80]
        stp     x11, x12, [sp, #96]
        stp     x13, x14, [sp, #112]
        stp     x15, x18, [sp, #128]
        stp     x0, x17, [sp, #144]
        stp     x29, x30, [sp, #RECORD]
        .cfi_offset x29, RECORD - FRAME_SIZE
        .cfi_offset x30, RECORD + 8 - FRAME_SIZE
        add     x16, sp, #FRAME_SIZE
        str     x16, [sp, #RECORD + 16]
        mov     x0, sp
        adrp    x3, preserving_stubs_serve
        add     x3, x3, :lo12:preserving_stubs_serve
        bl      call_with_vectors_saved
        ldp     x1, x2, [sp, #16]
        ldp     x3, x4, [sp, #32]
        ldp     x5, x6, [sp, #48]
        ldp     x7, x8, [sp, #64]
        ldp     x9, x10, [sp, #80]
        ldp     x11, x12, [sp, #96]
        ldp     x13, x14, [sp, #112]
        ldp     x15, x18, [sp, #128]
        ldr     x0, [sp, #144]
        ldp     x29, x30, [sp, #RECORD]
        add     sp, sp, #FRAME_SIZE
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   preserving_stubs, . - preserving_stubs

        .section .note.GNU-stack, "", @progbits
