#include "decoder/ptrace/tracee.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/refusal.h"

enum {
    EAGER_POLLS = 20, /* most stops come within microseconds */
    POLL_US = 50,
    SIGNAL_WAIT_NS = 1000000,
    POLLS_BETWEEN_CHECKS = 100,
};

bool tracee_seize(struct tracee *tracee, pid_t pid, pid_t tid, struct error *error)
{
    *tracee = (struct tracee){.pid = pid, .tid = tid, .state = TRACEE_RUNNING};
    if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) == 0) {
        tracee->sleep = registers_note_sleep(tid);
        return true;
    }
    int number = errno;
    tracee->state = TRACEE_GONE;
    if (proc_has_ended(tid))
        return true;
    struct ptrace_rights rights = ptrace_rights_over(tid);
    return ptrace_explain_refusal(pid, number, &rights, error);
}

void tracee_interrupt(const struct tracee *tracee)
{
    if (tracee->state == TRACEE_RUNNING)
        ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
}

static bool hears_of_stops;

void tracee_wake_at_stops(void)
{
    signal(SIGCHLD, SIG_DFL);
    hears_of_stops = true;
}

static void pause_between_polls(unsigned polls)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (hears_of_stops)
        sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = SIGNAL_WAIT_NS});
    else if (polls <= EAGER_POLLS)
        sched_yield();
    else
        g_usleep(POLL_US);
}

bool tracee_await_status(struct tracee *tracee, int64_t deadline, int *status)
{
    for (unsigned polls = 1; tracee->state == TRACEE_RUNNING; polls++) {
        pid_t changed = waitpid(tracee->tid, status, __WALL | WNOHANG);
        if (changed > 0 && WIFSTOPPED(*status))
            return true;
        /* The end of a main thread is not reported while other threads live. */
        if (changed != 0 || (polls % POLLS_BETWEEN_CHECKS == 0 && proc_has_ended(tracee->tid)))
            tracee->state = TRACEE_GONE;
        else if (g_get_monotonic_time() > deadline)
            break;
        else
            pause_between_polls(polls);
    }
    return false;
}

void tracee_take_stop(struct tracee *tracee, int status)
{
    int event = status >> 16;
    if (event == PTRACE_EVENT_STOP && registers_get(tracee->tid, &tracee->registers)) {
        tracee->state = TRACEE_STOPPED;
        tracee->is_job_stopped = WSTOPSIG(status) != SIGTRAP;
        registers_interpret_stop(tracee->tid, &tracee->registers, tracee->sleep, !tracee->is_job_stopped);
        return;
    }
    /* Any stop cancels our request, so it is made again before the signal is passed on. */
    tracee_interrupt(tracee);
    bool is_signal = !event && WSTOPSIG(status) != TRACEE_SYSCALL_STOP;
    ptrace(PTRACE_CONT, tracee->tid, NULL, (long)(is_signal ? WSTOPSIG(status) : 0));
}

bool tracee_await_stop(struct tracee *tracee, int64_t deadline)
{
    for (int status; tracee_await_status(tracee, deadline, &status);)
        tracee_take_stop(tracee, status);
    return tracee->state == TRACEE_STOPPED;
}

bool tracee_stop_again(struct tracee *tracee)
{
    int status;
    tracee->state = TRACEE_RUNNING;
    tracee_interrupt(tracee);
    ptrace(PTRACE_CONT, tracee->tid, NULL, NULL);
    if (!tracee_await_status(tracee, INT64_MAX, &status))
        return false;
    tracee->state = TRACEE_STOPPED;
    tracee->is_job_stopped = WSTOPSIG(status) != SIGTRAP;
    return true;
}

/* A signal that has come during the stop must find the thread inside its call, or the call would sleep on. */
static void enter_call_before_handlers(struct tracee *tracee)
{
    uint64_t mask, all_signals = UINT64_MAX;
    int status;
    if (ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof mask, &mask) != 0 ||
        !(proc_signals_for_handlers(tracee->tid) & ~mask))
        return;
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof all_signals, &all_signals);
    tracee->state = TRACEE_RUNNING;
    ptrace(PTRACE_SYSCALL, tracee->tid, NULL, NULL);
    /* Only SIGSTOP can come between. */
    while (tracee_await_status(tracee, INT64_MAX, &status) && status >> 8 == SIGSTOP)
        ptrace(PTRACE_SYSCALL, tracee->tid, NULL, (long)SIGSTOP);
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
}

void tracee_release(struct tracee *tracee)
{
    tracee_interrupt(tracee);
    if (!tracee_await_stop(tracee, g_get_monotonic_time() + TRACEE_PATIENCE_US))
        return;
    if (!tracee->is_job_stopped && registers_restart_ignores_handlers(&tracee->registers))
        enter_call_before_handlers(tracee);
    /* This fails for one that was killed meanwhile, whose parent hears of it only once we have. */
    if (ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL) != 0)
        waitpid(tracee->tid, NULL, __WALL | WNOHANG);
    tracee->state = TRACEE_GONE;
}
