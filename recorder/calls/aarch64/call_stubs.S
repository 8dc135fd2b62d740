/* call_with_vectors_saved. A system call clears SVE's predicates and the upper parts of its vectors, so they need
 * saving even though no code of ours uses them. */
        .arch_extension sve

#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, \
                16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

/* `move` is str or ldr. */
.macro  MOVE_NEON move
        .irp    number, VECTORS
        \move   q\number, [sp, #16 * \number]
        .endr
.endm

/* A predicate has an eighth of a vector's size, so all 17 fit in the room of three. */
.macro  MOVE_SVE move
        .irp    number, VECTORS
        \move   z\number, [sp, #3 + \number, mul vl]
        .if     \number < 16
        \move   p\number, [sp, #\number, mul vl]
        .endif
        .endr
.endm

        .text
        .p2align 2
        .globl  call_with_vectors_saved
        .hidden call_with_vectors_saved, call_stubs_have_sve
        .type   call_with_vectors_saved, @function
call_with_vectors_saved:
        .cfi_startproc
        bti     c
        stp     x29, x30, [sp, #-32]!
        .cfi_def_cfa_offset 32
        .cfi_offset x29, -32
        .cfi_offset x30, -24
        mov     x29, sp
        .cfi_def_cfa_register x29
        mrs     x16, fpsr
        str     x16, [x29, #16]
        adrp    x16, call_stubs_have_sve
        ldrb    w16, [x16, :lo12:call_stubs_have_sve]
        cbnz    w16, 1f
        sub     sp, sp, #16 * 32
        MOVE_NEON str
        blr     x3
        MOVE_NEON ldr
        b       2f
1:      addvl   sp, sp, #-32
        addvl   sp, sp, #-3
        MOVE_SVE str
        rdffr   p0.b
        str     p0, [sp, #16, mul vl]
        blr     x3
        ldr     p0, [sp, #16, mul vl]
        wrffr   p0.b
        MOVE_SVE ldr
2:      ldr     x16, [x29, #16]
        msr     fpsr, x16
        mov     sp, x29
        ldp     x29, x30, [sp], #32
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size   call_with_vectors_saved, . - call_with_vectors_saved

        .section .note.GNU-stack, "", @progbits
