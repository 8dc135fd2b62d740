/* Which system call a stopped thread was in, and how it starts again.
 *
 * Before the kernel reports a stop, it forgets the call's number. A call that will start again is rewound:
 * the thread stands before its `svc`, as one does that is about to make it. Any other has its result in place
 * of its first argument, and looks as it does after a handler has returned there. */
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <time.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/registers.h"

#define SVC UINT32_C(0xd4000001)
#define MOVE_TO_X8(number) (UINT32_C(0xd2800008) | (uint32_t)(number) << 5)

enum { SYSCALL_FIELDS = 9, HANDLER_FRAME_WORDS = (16 << 10) / sizeof(uint64_t), LOOK_BACK = 8 };

/* In a call, the kernel's line has its number, six arguments, the stack pointer and the pc. */
struct sleep_note registers_note_sleep(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/syscall", tid), *line = NULL;
    g_auto(GStrv) fields = g_strsplit(g_file_get_contents(path, &line, NULL, NULL) ? line : "", " ", 0);
    if (g_strv_length(fields) != SYSCALL_FIELDS)
        return (struct sleep_note){0};
    return (struct sleep_note){strtoull(fields[7], NULL, 16), strtoull(fields[8], NULL, 16)};
}

static bool is_svc_at(pid_t tid, uint64_t address)
{
    uint32_t instruction;
    return proc_read(tid, address, &instruction, sizeof instruction) && instruction == SVC;
}

/* These fail with EINTR after a stop, although no handler ran. */
static bool fails_at_stop(int number)
{
    switch (number) {
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    /* On a socket with a timeout. */
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        return true;
    default:
        return false;
    }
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
        return fails_at_stop(number);
    }
}

/* Its frame is still below the stack pointer then. */
static bool handler_may_have_returned(pid_t tid, const struct user_regs_struct *general)
{
    uint64_t words[HANDLER_FRAME_WORDS];
    size_t size = sizeof words;
    while (size && !proc_read(tid, general->sp - size, words, size))
        size /= 2;
    for (size_t i = SIGNAL_FRAME_STACK_BEFORE / sizeof *words; i < size / sizeof *words; i++)
        if (words[i] == SIGNAL_FRAME_MARK &&
            words[i - SIGNAL_FRAME_PC_BEFORE / sizeof *words] == general->pc &&
            words[i - SIGNAL_FRAME_STACK_BEFORE / sizeof *words] == general->sp)
            return true;
    return false;
}

static bool is_epoll_descriptor(pid_t tid, uint64_t descriptor)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, (int)descriptor);
    g_autofree char *name = g_file_read_link(path, NULL);
    return g_strcmp0(name, "anon_inode:[eventpoll]") == 0;
}

/* The kernel keeps the first argument of the latest call, and gives it for a stop whose signal names seccomp.
 */
static bool read_first_argument(pid_t tid, uint64_t *argument)
{
    siginfo_t own, of_seccomp = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info call = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &own) || ptrace(PTRACE_SETSIGINFO, tid, NULL, &of_seccomp))
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &own);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* The latest call is sigreturn if a handler has just returned. None has in a thread that was seen asleep
 * here, as we would have heard of the signal. A frame on an alternate stack is not found, so the commonest
 * call is checked once more. */
static bool recover_first_argument(pid_t tid, struct thread_registers *registers, int number)
{
    bool is_epoll = number == SYS_epoll_pwait || number == SYS_epoll_pwait2;
    return read_first_argument(tid, &registers->first_argument) &&
           (registers->was_asleep || (!handler_may_have_returned(tid, &registers->general) &&
                                      (!is_epoll || is_epoll_descriptor(tid, registers->first_argument))));
}

void registers_interpret_stop(pid_t tid, struct thread_registers *registers, struct sleep_note note,
                              bool may_restart)
{
    struct user_regs_struct *general = &registers->general;
    int number = (int)general->regs[NUMBER_REGISTER];
    bool is_before = is_svc_at(tid, general->pc);
    if (!is_before && !is_svc_at(tid, general->pc - INSTRUCTION_SIZE))
        return;
    registers->was_asleep =
        note.stack_pointer == general->sp && note.pc == general->pc + (is_before ? INSTRUCTION_SIZE : 0);
    if (is_before) {
        registers->is_rewound = registers->was_asleep || is_for_waiting(number);
        registers->number = registers->is_rewound ? number : -1;
        return;
    }
    if (fails_at_stop(number) && !recover_first_argument(tid, registers, number))
        return;
    registers->number = number;
    if (may_restart && fails_at_stop(number) && registers_syscall_result(registers) == -EINTR) {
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
