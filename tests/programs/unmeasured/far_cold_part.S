/* The order that BOLT leaves: a function, others, and then its cold part. The one between reads the flags at
 * its entry, which the rewriter finds out only after it has cut the blocks. */
    .text
    .globl main
    .type main, @function
main:
    .cfi_startproc
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov $10, %ebx
.Lagain:
    cmp $3, %ebx /* ten times */
    jbe .Lcold
    xor %eax, %eax /* seven times */
.Lback:
    dec %ebx
    jnz .Lagain
    xor %eax, %eax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size main, . - main

    .type reads_flags, @function
reads_flags:
    .cfi_startproc
    jc 1f
    mov $1, %eax
1:  ret
    .cfi_endproc
    .size reads_flags, . - reads_flags

    .type main.cold, @function
main.cold:
    .cfi_startproc
    .cfi_adjust_cfa_offset 8
.Lcold:
    mov $2, %eax /* three times */
    jmp .Lback
    .cfi_endproc
    .size main.cold, . - main.cold

    .section .note.GNU-stack, "", @progbits
