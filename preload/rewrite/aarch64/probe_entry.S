/* What every stub calls, having pushed x16 and x30. Keeps all registers and the flags, and returns to where
 * probes_serve says. To an unwinder it looks like a signal that came before the probed instruction, whose address it
 * keeps in the column of x17: no caller needs that register. While that address is not in its frame, the signal
 * seems to have come in the stub. */
#define FRAME_SIZE 176
#define SITE 160

.macro  MOVE_REGISTERS move
        \move   x0, x1, [sp, #16]
        \move   x2, x3, [sp, #32]
        \move   x4, x5, [sp, #48]
        \move   x6, x7, [sp, #64]
        \move   x8, x9, [sp, #80]
        \move   x10, x11, [sp, #96]
        \move   x12, x13, [sp, #112]
        \move   x14, x15, [sp, #128]
        \move   x17, x18, [sp, #144]
.endm

        .text
        .p2align 2
        .globl  probe_entry
        .hidden probe_entry
        .type   probe_entry, @function
probe_entry:
        .cfi_startproc
        .cfi_signal_frame
        .cfi_return_column x17
        .cfi_register x17, x30
        bti     c
        stp     x29, x30, [sp, #-FRAME_SIZE]!
        .cfi_def_cfa_offset FRAME_SIZE
        MOVE_REGISTERS stp
        ldr     w0, [x30, #4] /* the stub's jump back */
        sbfiz   x0, x0, #2, #26
        add     x0, x0, x30
        add     x0, x0, #4
        mrs     x1, nzcv
        stp     x0, x1, [sp, #SITE]
        .cfi_def_cfa_offset FRAME_SIZE + 16
        .cfi_offset x30, -8
        .cfi_offset x17, SITE - FRAME_SIZE - 16
        add     x0, sp, #8
        adrp    x3, probes_serve
        add     x3, x3, :lo12:probes_serve
        bl      call_with_vectors_saved
        ldr     x1, [sp, #SITE + 8]
        msr     nzcv, x1
        MOVE_REGISTERS ldp
        ldp     x29, x30, [sp], #FRAME_SIZE
        .cfi_def_cfa_offset 0
        .cfi_restore x30
        .cfi_register x17, x30
        isb     /* another thread may have put the instruction back */
        ret
        .cfi_endproc
        .size   probe_entry, . - probe_entry

        .section .note.GNU-stack, "", @progbits
