#include "decoder/ptrace/stopped_process.h"

#include "decoder/ptrace/long_writes.h"
#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/signal_frames.h"

/* `seen` has the ids that earlier rounds met. */
static bool seize_new_threads(struct stopped_process *process, GHashTable *seen, struct error *error)
{
    g_autoptr(GArray) tids = proc_threads(process->pid);
    for (unsigned i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        struct tracee tracee;
        if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
            continue;
        if (!tracee_seize(&tracee, process->pid, tid, error))
            return false;
        g_array_append_val(process->threads, tracee);
    }
    return true;
}

static bool stop_from(struct stopped_process *process, unsigned first, struct error *error)
{
    if (first == 0)
        process->stopped_at = g_get_monotonic_time();
    for (unsigned i = first; i < process->threads->len; i++)
        tracee_interrupt(process_thread(process, i));
    int64_t deadline = g_get_monotonic_time() + TRACEE_PATIENCE_US;
    for (unsigned i = first; i < process->threads->len; i++) {
        struct tracee *tracee = process_thread(process, i);
        if (!tracee_await_stop(tracee, deadline) && tracee->state == TRACEE_RUNNING)
            return error_set(
                error,
                "thread %d of process %d does not stop, as it waits for a disk or for a child of "
                "vfork. Try again later",
                tracee->tid, process->pid);
    }
    return true;
}

/* A thread may start another just before it stops, so it takes a round that finds none. */
static bool stop_all(struct stopped_process *process, struct error *error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; process->fence && i < process->fence->sleepers->len; i++)
        g_hash_table_add(seen,
                         GINT_TO_POINTER(g_array_index(process->fence->sleepers, struct tracee, i).tid));
    for (unsigned stopped = 0;; stopped = process->threads->len) {
        if (!seize_new_threads(process, seen, error))
            return false;
        if (process->threads->len == stopped)
            break;
        if (!stop_from(process, stopped, error))
            return false;
    }
    for (unsigned i = process->threads->len; i-- > 0;) {
        if (process_thread(process, i)->state == TRACEE_GONE)
            g_array_remove_index(process->threads, i);
    }
    return process->threads->len > 0 || error_set(error, "there is no process %d", process->pid);
}

static bool stop_beside(struct stopped_process *process, pid_t pid, struct sleeper_fence *fence,
                        struct error *error)
{
    if (!long_writes_await_none(pid, TRACEE_PATIENCE_US, error))
        return false;
    *process = (struct stopped_process){
        .pid = pid, .threads = g_array_new(false, false, sizeof(struct tracee)), .fence = fence};
    if (fence)
        sleeper_fence_raise(fence);
    if (stop_all(process, error))
        return true;
    process_release(process);
    return false;
}

bool process_stop(struct stopped_process *process, pid_t pid, struct error *error)
{
    return stop_beside(process, pid, NULL, error);
}

bool process_hold(struct stopped_process *process, struct sleeper_fence *fence, struct error *error)
{
    return stop_beside(process, fence->pid, fence, error);
}

GArray *process_signal_frames(const struct stopped_process *process)
{
    GArray *frames = g_array_new(false, false, sizeof(struct signal_frame));
    if (process->fence)
        g_array_append_vals(frames, process->fence->frames->data, process->fence->frames->len);
    for (unsigned i = 0; i < process->threads->len; i++)
        signal_frames_of_thread(process_thread(process, i), frames);
    return frames;
}

int64_t process_release(struct stopped_process *process)
{
    /* Those that are stopped go first, so that they do not wait for one that is not. A writer that was cut
     * short goes last, as its reader must run. */
    for (unsigned i = 0; i < process->threads->len; i++) {
        if (process_thread(process, i)->state == TRACEE_STOPPED &&
            !long_write_was_cut(process_thread(process, i)))
            tracee_release(process_thread(process, i));
    }
    if (process->fence)
        sleeper_fence_lower(process->fence);
    int64_t pause = g_get_monotonic_time() - process->stopped_at;
    for (unsigned i = 0; i < process->threads->len; i++) {
        struct tracee *tracee = process_thread(process, i);
        (tracee->state == TRACEE_STOPPED ? long_write_finish : tracee_release)(tracee);
    }
    g_clear_pointer(&process->threads, g_array_unref);
    return pause;
}
