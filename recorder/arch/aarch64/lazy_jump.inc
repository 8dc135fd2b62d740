/* Assembler macros for functions that only jump on, to an address that is looked up at the first call. A jump
 * leaves the stack as it is, so it serves for variadic functions and for setjmp too. Arguments in vector
 * registers do not survive the lookup. */

/* Once in a file. `finder` is void *finder(const char *name). */
.macro  LAZY_JUMP_BINDER finder
        .text
        .p2align 2
        .type   lazy_jump_bind, @function
/* x16 points to the address, which the name follows. */
lazy_jump_bind:
        .cfi_startproc
        stp     x29, x30, [sp, #-96]!
        .cfi_def_cfa_offset 96
        .cfi_offset x29, -96
        .cfi_offset x30, -88
        stp     x0, x1, [sp, #16]
        stp     x2, x3, [sp, #32]
        stp     x4, x5, [sp, #48]
        stp     x6, x7, [sp, #64]
        stp     x8, x16, [sp, #80]
        add     x0, x16, #8
        bl      \finder
        mov     x17, x0
        ldp     x8, x16, [sp, #80]
        str     x17, [x16]
        ldp     x6, x7, [sp, #64]
        ldp     x4, x5, [sp, #48]
        ldp     x2, x3, [sp, #32]
        ldp     x0, x1, [sp, #16]
        ldp     x29, x30, [sp], #96
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        br      x17
        .cfi_endproc
        .size   lazy_jump_bind, . - lazy_jump_bind
.endm

/* Defines the hidden function `name`, in sections that the linker drops if nothing calls it. */
.macro  LAZY_JUMP name, target
        .section .data.lazy_jump.\name, "aw", @progbits
        .p2align 3
1:      .quad   0
        .asciz  "\target"

        .section .text.lazy_jump.\name, "ax", @progbits
        .p2align 2
        .globl  \name
        .hidden \name
        .type   \name, @function
\name:
        .cfi_startproc
        bti     c
        adrp    x16, 1b
        add     x16, x16, :lo12:1b
        ldr     x17, [x16]
        cbz     x17, 2f
        br      x17
2:      b       lazy_jump_bind
        .cfi_endproc
        .size   \name, . - \name
.endm
