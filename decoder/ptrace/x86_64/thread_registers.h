/* What decoder/ptrace/registers.h needs to know of x86-64. */
#ifndef DECODER_PTRACE_X86_64_THREAD_REGISTERS_H
#define DECODER_PTRACE_X86_64_THREAD_REGISTERS_H

#include <stdint.h>
#include <sys/user.h>

enum {
    STACK_RED_ZONE = 128,    /* a leaf function may use this much below its stack pointer */
    RETURN_ADDRESS_SIZE = 8, /* that a call pushes */
    SYSCALL_KEEPS_VECTORS = 1
};

/* The segment selectors that the kernel stores in a signal's frame, and how far before them the interrupted
 * code's pointers are. */
#define SIGNAL_FRAME_MARK UINT64_C(0x002b000000000033)
enum { SIGNAL_FRAME_PC_BEFORE = 16, SIGNAL_FRAME_STACK_BEFORE = 24 };

#define POLLING_SYSCALLS SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_poll, SYS_select, SYS_epoll_wait

struct thread_registers {
    struct user_regs_struct general;
};

/* A stop hides nothing. */
struct sleep_note {
    char unused;
};

#endif
