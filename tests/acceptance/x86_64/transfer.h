/* Switches stacks. A new one has TRANSFER_WORDS, of which the last but one is where it starts. */
enum { TRANSFER_WORDS = 8 };

void transfer(void **from, void *to);
__asm__(".text\n.globl transfer\n.type transfer,@function\ntransfer:\n.cfi_startproc\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp,(%rdi); mov %rsi,%rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n.cfi_endproc\n.size "
        "transfer,.-transfer");
