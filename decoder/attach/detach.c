#include "decoder/attach/detach.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/attach/rest.h"
#include "decoder/attach/sandbox.h"
#include "decoder/attach/step.h"
#include "decoder/attach/visit.h"
#include "decoder/control/session.h"
#include "decoder/read/memory/process_finder.h"
#include "decoder/read/store/run_file.h"
#include "recorder/format/control_word.h"

enum { DRAIN_PAUSE_US = 200, ENDING_US = 500000 };

static void reset_thread_words(const struct tracee *tracee, const struct attach_mailbox *mailbox)
{
    /* A thread that the C library did not make has no such control block. */
    uint64_t thread = registers_thread_pointer(&tracee->registers), head[CONTROL_BLOCK_HEAD_WORDS];
    if (!proc_read(tracee->tid, thread, head, sizeof head) ||
        !registers_is_control_block(tracee->tid, thread, head))
        return;
    for (size_t i = 0; i < ATTACH_THREAD_WORDS; i++)
        proc_write(tracee->tid, thread + (uint64_t)mailbox->thread_words[i].offset,
                   &mailbox->thread_words[i].value, sizeof(uint64_t));
}

/* No unwinder gets from a trampoline to the hook that has called it. */
static bool is_in_event(const struct tracee *tracee, const struct attach_mailbox *mailbox)
{
    const struct thread_word *word = &mailbox->thread_words[0];
    uint64_t buffer, user;
    return proc_read(tracee->tid, registers_thread_pointer(&tracee->registers) + (uint64_t)word->offset,
                     &buffer, sizeof buffer) &&
           buffer != word->value &&
           proc_read(tracee->tid, buffer + mailbox->buffer_user_offset, &user, sizeof user) && user;
}

static bool is_inside(const struct target *target, const struct tracee *tracee,
                      const struct attach_mailbox *mailbox)
{
    struct thread_rest rest = rest_of(target, tracee);
    return rest.is_in_recorder || (rest.has_unknown_code && is_in_event(tracee, mailbox));
}

static bool has_left(struct target *target, pid_t tid, const struct attach_mailbox *mailbox)
{
    struct tracee tracee;
    struct error ignored;
    if (!visit_stop_thread(target, tid, &tracee, &ignored))
        return proc_has_ended(tid);
    int64_t start = g_get_monotonic_time();
    bool is_outside = !registers_stack_pointer(&tracee.registers) || !is_inside(target, &tracee, mailbox);
    if (is_outside)
        reset_thread_words(&tracee, mailbox);
    tracee_release(&tracee);
    target_note_pause(target, start);
    return is_outside;
}

/* A thread that has been seen outside stays clear of the recorder's state, so they are looked at one by one.
 */
static bool drain(struct target *target, const struct attach_mailbox *mailbox, struct error *error)
{
    g_autoptr(GArray) threads = proc_threads(target->pid);
    rest_prepare(target);
    for (int64_t deadline = g_get_monotonic_time() + VISIT_PATIENCE_US;; g_usleep(DRAIN_PAUSE_US)) {
        for (unsigned i = threads->len; i-- > 0;)
            if (has_left(target, g_array_index(threads, pid_t, i), mailbox))
                g_array_remove_index_fast(threads, i);
        if (threads->len == 0)
            return true;
        if (g_get_monotonic_time() > deadline)
            return error_set(error, "thread %d of process %d stays inside libtrace.so; try again later",
                             g_array_index(threads, pid_t, 0), target->pid);
    }
}

static bool take(struct target *target, enum attach_step step, uint64_t image_id, struct error *error)
{
    g_autofree struct attach_request *request = g_new0(struct attach_request, 1);
    request->step = step;
    request->image_id = image_id;
    return step_take(target, request, NULL, error);
}

bool detach_target(struct target *target, uint64_t own_image_id, struct error *error)
{
    struct attach_mailbox mailbox;
    if (!target_read_mailbox(target, &mailbox) || mailbox.phase <= PHASE_IDLE)
        return true;
    /* It may have installed a filter since the attach. */
    g_autofree struct attach_request *unused = g_new0(struct attach_request, 1);
    if (!sandbox_check(target, unused, error) || !take(target, STEP_WITHDRAW, own_image_id, error) ||
        !drain(target, &mailbox, error))
        return false;
    /* A thread that was in a hook could not be moved out of its copy then, and might loop there for long. */
    return (!target->has_moved_functions || take(target, STEP_WITHDRAW, 0, error)) &&
           take(target, STEP_RELEASE, 0, error);
}

/* Its id in the recording is the one that it has in its own PID namespace. 0 on failure. */
static pid_t find_process(const struct run_image *image, struct error *error)
{
    const char *reason;
    pid_t pid = process_finder_find_pid(image->image.identity.pid, image->image.path, &reason);
    return reason ? error_set(error, "process %u cannot be reached: %s", image->image.identity.pid, reason)
                  : pid;
}

static bool find_and_detach(const struct run_image *image, struct error *error)
{
    pid_t pid = find_process(image, error);
    if (!pid)
        return false;
    struct target target;
    bool is_done = target_open(&target, pid, error) &&
                   (target_image_id(&target) != image->id || detach_target(&target, 0, error));
    target_close(&target);
    return is_done;
}

static bool maps_hidden_binary(pid_t pid)
{
    g_autoptr(GArray) mappings = proc_mappings(pid);
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct maps_line *mapping = &g_array_index(mappings, struct maps_line, i);
        struct stat file;
        if (mapping->is_executable && !mapping->is_shared && mapping->path[0] == '/' &&
            !g_str_has_prefix(mapping->path, "/memfd:") &&
            (stat(mapping->path, &file) != 0 || file.st_ino != mapping->inode))
            return true;
    }
    /* The recording has the paths as the process sees them. */
    g_autofree char *its_root = g_strdup_printf("/proc/%d/root", pid),
                    *path = g_file_read_link(its_root, NULL);
    return path && strcmp(path, "/") != 0;
}

bool detach_hides_binaries(const char *path)
{
    struct session session;
    struct error ignored;
    bool is_open = session_open(&session, path, &ignored), hides = false;
    for (unsigned index = 0; is_open && !hides && index < session.run.images->len; index++) {
        const struct run_image *image = run_image_at(&session.run, index);
        pid_t pid = image->is_running ? find_process(image, &ignored) : 0;
        hides = pid && maps_hidden_binary(pid);
    }
    session_close(&session);
    return hides;
}

static bool began_with_attach(const struct session *session)
{
    g_autofree char *marker = g_build_filename(session->run.directory, ATTACHED_FILE, NULL);
    return g_file_test(marker, G_FILE_TEST_EXISTS);
}

bool detach_is_needed(const char *path)
{
    struct session session;
    struct error ignored;
    bool is_needed = session_open(&session, path, &ignored) && began_with_attach(&session);
    session_close(&session);
    return is_needed;
}

bool detach_has_running_process(const char *path)
{
    struct session session;
    struct error ignored;
    bool is_open = session_open(&session, path, &ignored), is_running = false;
    for (unsigned index = 0; is_open && index < session.run.images->len; index++)
        is_running |= run_image_at(&session.run, index)->is_running;
    session_close(&session);
    return is_running;
}

/* A process that is ending holds its file a little longer than it can be traced. */
static bool keeps_running(const struct run_image *image)
{
    for (int64_t deadline = g_get_monotonic_time() + ENDING_US; run_file_is_running(image);
         g_usleep(DRAIN_PAUSE_US))
        if (g_get_monotonic_time() > deadline)
            return true;
    return false;
}

bool detach_run(const char *path, uint32_t pid, unsigned *count, struct error *error)
{
    struct session session;
    bool is_open = session_open(&session, path, error), is_done = is_open;
    *count = 0;
    for (unsigned index = 0; is_open && index < session.run.images->len; index++) {
        struct run_image *image = run_image_at(&session.run, index);
        if (!image->status_offset || !image->is_running || (pid && image->image.identity.pid != pid))
            continue;
        run_file_read_state(image);
        if (control_state_of(image->state.control) != CONTROL_DETACHED)
            continue;
        struct error failure;
        ++*count;
        /* One that has ended or started another program meanwhile is rid of us too. */
        if (!find_and_detach(image, &failure) && keeps_running(image))
            is_done = error_set(error, "recording has ended, but its hooks are still in place: %s",
                                failure.message);
    }
    session_close(&session);
    return is_done;
}
