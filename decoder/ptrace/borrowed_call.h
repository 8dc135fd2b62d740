/* Calls a function in a borrowed thread, on a stack of the caller's choice.
 *
 * The function returns into a chain of signal frames. Each but the last calls bcopy to put one variable back,
 * and the last is the one of borrowed_thread.h. We stop the thread before the first and do all that
 * ourselves, so the chain runs only if this command has been killed. */
#ifndef DECODER_PTRACE_BORROWED_CALL_H
#define DECODER_PTRACE_BORROWED_CALL_H

#include "decoder/ptrace/borrowed_thread.h"

enum { CALL_KEPT_COUNT = 2 };

/* It is zero during the call, and has its value again afterwards. */
struct kept_variable {
    uint64_t address;
    size_t size; /* up to 8 */
    uint64_t value;
};

struct borrowed_call {
    struct borrowed_thread *thread;
    uint64_t bcopy;     /* its address in the process */
    uint64_t stack_top; /* falls with each push */
    struct kept_variable kept[CALL_KEPT_COUNT];

    uint64_t return_frame;
    GBytes *vectors;
    struct thread_registers registers; /* at the latest stop */
};

enum call_stop {
    CALL_ENTERS_SYSCALL,
    CALL_LEAVES_SYSCALL,
    CALL_RETURNED,
    CALL_OVERDUE, /* the thread is still running */
    CALL_LOST     /* it has ended or crashed */
};

/* Returns the address of the bytes, or 0. */
uint64_t call_push(struct borrowed_call *call, const void *bytes, size_t size);

/* Needs the first four members. The thread stays stopped. */
bool call_begin(struct borrowed_call *call, uint64_t function, uint64_t first, uint64_t second);

/* Runs it to its next stop at a system call. */
enum call_stop call_advance(struct borrowed_call *call, int64_t deadline);

/* Lets it run with no such stops. Until call_catch, use call_is_alive every few milliseconds. */
void call_let_run(struct borrowed_call *call);
bool call_is_alive(struct borrowed_call *call);
bool call_catch(struct borrowed_call *call, int64_t deadline);

/* After CALL_RETURNED, or at a CALL_LEAVES_SYSCALL where the function has changed nothing yet. The thread is
 * then as after borrow_syscall. If it is running instead, it is left to return by itself: do not borrow_end.
 */
void call_end(struct borrowed_call *call);

#endif
