/* Which system call a stopped thread was in, and how it starts again.
 *
 * Before the kernel reports a stop, it forgets the call's number. A call that will start again is rewound:
 * the thread stands before its `svc`, as one does that is about to make it. Any other has its result in place
 * of its first argument, and looks as it does after a handler has returned there. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/registers.h"
#include "traced_thread.h"

#define MOVE_TO_X8(number) (UINT32_C(0xd2800008) | (uint32_t)(number) << 5)

enum { SYSCALL_FIELDS = 9, LOOK_BACK = 8 };

/* In a call, the kernel's line has its number, six arguments, the stack pointer and the pc. */
struct sleep_note registers_note_sleep(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/syscall", tid), *line = NULL;
    g_auto(GStrv) fields = g_strsplit(g_file_get_contents(path, &line, NULL, NULL) ? line : "", " ", 0);
    if (g_strv_length(fields) != SYSCALL_FIELDS)
        return (struct sleep_note){0};
    return (struct sleep_note){strtoull(fields[7], NULL, 16), strtoull(fields[8], NULL, 16)};
}

static long request(long what, long tid, uint64_t address, void *data)
{
    return syscall(SYS_ptrace, what, tid, address, data);
}

static bool is_for_waiting(int number)
{
    switch (number) {
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    default:
        return traced_fails_at_stop(number);
    }
}

static bool is_epoll_descriptor(pid_t tid, uint64_t descriptor)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, (int)descriptor);
    g_autofree char *name = g_file_read_link(path, NULL);
    return g_strcmp0(name, "anon_inode:[eventpoll]") == 0;
}

/* No handler has just returned in a thread that was seen asleep
 * here, as we would have heard of the signal. A frame on an alternate stack is not found, so the commonest
 * call is checked once more. */
static bool recover_first_argument(pid_t tid, struct thread_registers *registers, int number)
{
    bool is_epoll = number == SYS_epoll_pwait || number == SYS_epoll_pwait2;
    return traced_first_argument(request, tid, &registers->first_argument) &&
           (registers->was_asleep || (!traced_may_follow_handler(request, tid, &registers->general) &&
                                      (!is_epoll || is_epoll_descriptor(tid, registers->first_argument))));
}

void registers_interpret_stop(pid_t tid, struct thread_registers *registers, struct sleep_note note,
                              bool may_restart)
{
    struct user_regs_struct *general = &registers->general;
    int number = (int)general->regs[NUMBER_REGISTER];
    bool is_before = traced_is_svc_at(request, tid, general->pc);
    if (!is_before && !traced_is_svc_at(request, tid, general->pc - INSTRUCTION_SIZE))
        return;
    registers->was_asleep =
        note.stack_pointer == general->sp && note.pc == general->pc + (is_before ? INSTRUCTION_SIZE : 0);
    if (is_before) {
        registers->is_rewound = registers->was_asleep || is_for_waiting(number);
        registers->number = registers->is_rewound ? number : -1;
        return;
    }
    if (traced_fails_at_stop(number) && !recover_first_argument(tid, registers, number))
        return;
    registers->number = number;
    if (may_restart && traced_fails_at_stop(number) && registers_syscall_result(registers) == -EINTR) {
        general->pc -= INSTRUCTION_SIZE;
        general->regs[0] = registers->first_argument;
        registers->is_rewound = registers->restart_is_ours = true;
        registers_set(tid, registers);
    }
}

/* The kernel would go on with these as restart_syscall, which knows how much time is left. */
static bool has_relative_timeout(const struct thread_registers *registers)
{
    const unsigned long long *arguments = registers->general.regs;
    return registers->number == SYS_nanosleep ||
           (registers->number == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME)) ||
           (registers->number == SYS_futex && ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
            arguments[3]);
}

void registers_prepare_return(struct thread_registers *registers)
{
    registers->restart_is_ours = registers->is_rewound;
    if (registers->is_rewound && registers->was_asleep && has_relative_timeout(registers))
        registers->general.regs[NUMBER_REGISTER] = registers->number = SYS_restart_syscall;
}

bool registers_restart_ignores_handlers(const struct thread_registers *registers)
{
    return registers->restart_is_ours;
}

void registers_recall_restarted_syscall(pid_t tid, struct thread_registers *registers)
{
    static const uint8_t timed_waits[] = {SYS_nanosleep, SYS_futex, SYS_clock_nanosleep};
    uint32_t code[LOOK_BACK];
    if (registers->number != SYS_restart_syscall || !registers->is_rewound ||
        !proc_read(tid, registers->general.pc - sizeof code, code, sizeof code))
        return;
    for (size_t at = 0; at < LOOK_BACK; at++)
        for (size_t i = 0; i < sizeof timed_waits; i++)
            if (code[at] == MOVE_TO_X8(timed_waits[i]))
                registers->general.regs[NUMBER_REGISTER] = registers->number = timed_waits[i];
}
