/* Switches stacks. A new one has TRANSFER_WORDS, of which the last but one is where it starts. */
enum { TRANSFER_WORDS = 12 };

void transfer(void **from, void *to);
__asm__(".text\n.globl transfer\n.type transfer,%function\ntransfer:\n.cfi_startproc\n"
        "stp x19,x20,[sp,#-96]!; stp x21,x22,[sp,#16]; stp x23,x24,[sp,#32]\n"
        "stp x25,x26,[sp,#48]; stp x27,x28,[sp,#64]; stp x30,x29,[sp,#80]\n"
        "mov x2,sp; str x2,[x0]; mov sp,x1\n"
        "ldp x30,x29,[sp,#80]; ldp x27,x28,[sp,#64]; ldp x25,x26,[sp,#48]\n"
        "ldp x23,x24,[sp,#32]; ldp x21,x22,[sp,#16]; ldp x19,x20,[sp],#96\n"
        "ret\n.cfi_endproc\n.size transfer,.-transfer");
