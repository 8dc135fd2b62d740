#include "decoder/ptrace/sleeper_fence.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/ptrace/long_writes.h"
#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/signal_frames.h"

enum {
    UNFENCED_THREADS = 32, /* so many are quickly stopped */
    SWEEP_US = 2000,
    STOP_PATIENCE_US = 2000,
    ENDING_PAUSE_US = 50
};

/* From a stop of ours, a restarted call comes first to its entry, unless a signal is delivered. */
static bool resume_sleep(struct tracee *tracee)
{
    int status;
    ptrace(PTRACE_SYSCALL, tracee->tid, NULL, NULL);
    tracee->state = TRACEE_RUNNING;
    if (!tracee_await_status(tracee, g_get_monotonic_time() + STOP_PATIENCE_US, &status))
        return false;
    if (WSTOPSIG(status) == TRACEE_SYSCALL_STOP)
        return ptrace(PTRACE_SYSCALL, tracee->tid, NULL, NULL) == 0;
    tracee_take_stop(tracee, status);
    return false;
}

static void fence_thread(struct sleeper_fence *fence, pid_t tid)
{
    struct tracee tracee;
    struct error ignored;
    if (proc_state(tid) != 'S' || long_write_holds(tid) || !tracee_seize(&tracee, fence->pid, tid, &ignored))
        return;
    tracee_interrupt(&tracee);
    bool is_stopped = tracee_await_stop(&tracee, g_get_monotonic_time() + STOP_PATIENCE_US);
    if (is_stopped && !tracee.is_job_stopped && registers_syscall_was_interrupted(&tracee.registers) &&
        !(fence->must_stop && fence->must_stop(fence->context, registers_pc(&tracee.registers))) &&
        resume_sleep(&tracee)) {
        signal_frames_of_thread(&tracee, fence->frames);
        g_array_append_val(fence->sleepers, tracee);
    } else if (tracee_await_stop(&tracee, 0) && long_write_was_cut(&tracee)) {
        /* Its reader may be any of them. */
        for (unsigned i = 0; i < fence->sleepers->len; i++)
            tracee_release(&g_array_index(fence->sleepers, struct tracee, i));
        g_array_set_size(fence->sleepers, 0);
        long_write_finish(&tracee);
    } else {
        tracee_release(&tracee);
    }
}

static void release_woken(struct sleeper_fence *fence)
{
    for (unsigned i = fence->sleepers->len; i-- > 0;) {
        struct tracee *tracee = &g_array_index(fence->sleepers, struct tracee, i);
        int status;
        if (tracee_await_status(tracee, 0, &status))
            tracee_take_stop(tracee, status);
        else if (tracee->state == TRACEE_RUNNING)
            continue;
        tracee_release(tracee);
        g_array_remove_index_fast(fence->sleepers, i);
    }
}

static void *trace(void *context)
{
    struct sleeper_fence *fence = context;
    g_autoptr(GArray) threads = proc_threads(fence->pid);
    int64_t swept = g_get_monotonic_time();
    for (unsigned i = UNFENCED_THREADS; i < threads->len; i++) {
        fence_thread(fence, g_array_index(threads, pid_t, i));
        if (g_get_monotonic_time() > swept + SWEEP_US) {
            release_woken(fence);
            swept = g_get_monotonic_time();
        }
    }
    fence->tracer_id = gettid();
    g_async_queue_push(fence->is_raised, fence);
    return g_async_queue_pop(fence->may_end);
}

void sleeper_fence_raise(struct sleeper_fence *fence)
{
    fence->sleepers = g_array_new(false, false, sizeof(struct tracee));
    fence->frames = g_array_new(false, false, sizeof(struct signal_frame));
    fence->is_raised = g_async_queue_new();
    fence->may_end = g_async_queue_new();
    if ((fence->tracer = g_thread_try_new("fence", trace, fence, NULL)))
        g_async_queue_pop(fence->is_raised);
}

void sleeper_fence_lower(struct sleeper_fence *fence)
{
    if (fence->tracer) {
        g_async_queue_push(fence->may_end, fence);
        g_thread_join(fence->tracer);
        /* The kernel lets its tracees go after it has woken whoever joins it. */
        while (tgkill(getpid(), fence->tracer_id, 0) == 0)
            g_usleep(ENDING_PAUSE_US);
    }
    g_array_unref(fence->sleepers);
    g_array_unref(fence->frames);
    g_async_queue_unref(fence->is_raised);
    g_async_queue_unref(fence->may_end);
}
