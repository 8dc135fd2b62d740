/* Runs one hook at a chosen place on a made-up stack, for test_first_tier.c. */
        .text

/* (hook, function, call_site, stack_pointer, hook_site): the frame pointer is the stack pointer + 16. */
        .globl  first_tier_run
first_tier_run:
        push    %rbx
        push    %rbp
        mov     %rsp, %rbx
        mov     %rdi, %rax
        mov     %rsi, %rdi
        mov     %rdx, %rsi
        mov     %rcx, %rsp
        lea     16(%rcx), %rbp
        push    %r8
        jmp     *%rax

/* Each of these bytes can be a hook's return address. */
        .globl  first_tier_sites
first_tier_sites:
        .fill   256, 1, 0x90
        mov     %rbx, %rsp
        pop     %rbp
        pop     %rbx
        ret

/* In place of the later tiers. */
        .globl  first_tier_decline
first_tier_decline:
        movb    $1, first_tier_declined(%rip)
        mov     $1, %eax
        ret

        .bss
        .globl  first_tier_declined
first_tier_declined:
        .zero   1

        .section .note.GNU-stack, "", @progbits
