/* What decoder/ptrace/registers.h needs to know of aarch64. */
#ifndef DECODER_PTRACE_AARCH64_THREAD_REGISTERS_H
#define DECODER_PTRACE_AARCH64_THREAD_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum {
    STACK_RED_ZONE = 0,
    RETURN_ADDRESS_SIZE = 0,  /* a call pushes nothing */
    SYSCALL_KEEPS_VECTORS = 0 /* it clears what SVE adds to them */
};

/* The head of the record of vector registers in a signal's frame, and how far before it the interrupted
 * code's pointers are. */
#define SIGNAL_FRAME_MARK UINT64_C(0x0000021046508001)
enum { SIGNAL_FRAME_PC_BEFORE = 24, SIGNAL_FRAME_STACK_BEFORE = 32 };

#define POLLING_SYSCALLS SYS_ppoll, SYS_pselect6, SYS_epoll_pwait

enum { INSTRUCTION_SIZE = 4, NUMBER_REGISTER = 8, LINK_REGISTER = 30 };

struct thread_registers {
    struct user_regs_struct general;
    uint64_t thread_pointer;
    int kernel_number; /* of the call that the kernel takes the thread to be in */

    /* What the stop means. None of it goes back to the kernel. */
    int number;
    uint64_t first_argument; /* which the result replaces */
    bool is_rewound;         /* it waited, and now stands before the call's instruction again */
    bool was_asleep;
    bool restart_is_ours; /* the kernel does not know that the call had begun */
};

/* Where a thread slept in a system call; zeros if it did not. */
struct sleep_note {
    uint64_t stack_pointer, pc;
};

#endif
