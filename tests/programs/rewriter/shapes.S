/* Machine code that leaves no room for patches, and some that must not be touched. Nothing is aligned. */

.macro FUNCTION name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
FUNCTION one_byte
    ret
END one_byte

FUNCTION another_byte
    ret
END another_byte

FUNCTION increment
    lea 1(%rdi), %rdi
    mov %rdi, %rax
    ret
END increment

/* Calls at the first byte, back to back, through a register and through the stack. */
FUNCTION crowded_calls
    call increment
    push %rsi
    .cfi_adjust_cfa_offset 8
    call increment
    call increment
    call *%rsi
    call *(%rsp)
    call *(%rsp)
    pop %rsi
    .cfi_adjust_cfa_offset -8
    call increment
    ret
END crowded_calls

FUNCTION own_return_address
    mov (%rsp), %rax
    ret
END own_return_address

/* Returns how far into this function its call returns. */
FUNCTION return_offset
.Lreturn_offset:
    call own_return_address
    lea .Lreturn_offset(%rip), %rdx
    sub %rdx, %rax
    ret
    int3
END return_offset

FUNCTION conditional_tail_call
    test %rdi, %rdi
    jnz increment
    xor %eax, %eax
    ret
END conditional_tail_call

/* The flags and the red zone are live across a jump through the stack. */
FUNCTION flags_across_jump
    lea 1f(%rip), %rax
    mov %rax, -8(%rsp)
    mov %rdi, -128(%rsp)
    cmp %rsi, %rdi
    jmp *-8(%rsp)
1:  mov -128(%rsp), %rax
    jl 2f
    mov %rsi, %rax
2:  ret
END flags_across_jump

FUNCTION gives_flags
    cmp $5, %rdi
    ret
END gives_flags

FUNCTION takes_flags
    call gives_flags
    setl %al
    movzbl %al, %eax
    ret
END takes_flags

/* The shift sets the flags, so none is live at the entry. */
FUNCTION is_wide
    shr $32, %rdi
    setnz %al
    movzbl %al, %eax
    ret
END is_wide

/* Only its use of the red zone shows that the jump is no tail call. */
FUNCTION split_in_two
    mov %rdi, -8(%rsp)
    xor %edi, %edi
    jmp .Lsecond_part
END split_in_two

.Lsecond_part:
    .cfi_startproc
    mov -8(%rsp), %rax
    ret
    .cfi_endproc

FUNCTION holds_data
    mov 1f(%rip), %eax
    ret
1:  .long 0x90909090
END holds_data

FUNCTION two_entries
    add $100, %rdi
.Lsecond_entry:
    lea 1(%rdi), %rax
    ret
END two_entries

FUNCTION calls_second_entry
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov %rdi, %rbx
    call .Lsecond_entry
    add %rbx, %rax
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
END calls_second_entry

/* Skips so many of its own instructions. */
FUNCTION computes_target
    lea 1f(%rip), %rdx
    lea (%rdi, %rdi, 2), %rcx
    xor %eax, %eax
    add %rcx, %rdx
    jmp *%rdx
1:  inc %rax
    inc %rax
    inc %rax
    ret
END computes_target

FUNCTION jumps_past_prefix
    test %rsi, %rsi
    jz 1f
    lock
1:  incq (%rdi)
    ret
END jumps_past_prefix

    .section .note.GNU-stack, "", @progbits
