#include "decoder/attach/step.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decoder/attach/patches.h"
#include "decoder/attach/visit.h"
#include "decoder/attach/worker.h"
#include "decoder/base/terminal.h"

enum {
    POLL_MS = 2,
    WORK_PATIENCE_US = 120 * G_USEC_PER_SEC,
    BETWEEN_SLICES_US = 2000,
    PIDFD_OF_THREAD = O_EXCL
};

struct step {
    struct visit visit;
    struct borrowed_call call;
    int socket;
    struct attach_reply reply;
    struct patches patches;
};

static bool is_lost(const struct step *step, struct error *error)
{
    return error_set(error, "process %d has ended, or its loader is stuck", step->visit.target->pid);
}

static bool take_descriptor(struct step *step, int number, struct error *error)
{
    const struct target *target = step->visit.target;
    int process = (int)syscall(SYS_pidfd_open, target->tid, target->tid == target->pid ? 0 : PIDFD_OF_THREAD);
    step->socket = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, number, 0);
    if (step->socket < 0)
        error_set(error,
                  "no descriptor can be passed to process %d (%s): that takes Linux 5.6, or 6.9 once its "
                  "main thread has ended, and in a container --cap-add=SYS_PTRACE",
                  target->pid, g_strerror(errno));
    if (process >= 0)
        close(process);
    return step->socket >= 0;
}

/* Leaves the thread stopped as it is about to close the end that we now hold. */
static bool connect_to_library(struct step *step, enum call_stop *stop, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + VISIT_PATIENCE_US;
    while ((*stop = call_advance(&step->call, deadline)) < CALL_RETURNED) {
        struct attach_mailbox mailbox;
        if (*stop == CALL_ENTERS_SYSCALL && registers_syscall_number(&step->call.registers) == SYS_close &&
            target_read_mailbox(step->visit.target, &mailbox) && mailbox.peer >= 0)
            return take_descriptor(step, mailbox.peer, error);
    }
    if (*stop != CALL_RETURNED)
        return is_lost(step, error);
    return error_set(error, "process %d has no descriptor or memory to spare; raise its limits with prlimit",
                     step->visit.target->pid);
}

static bool send_request(const struct step *step, const struct attach_request *request,
                         const struct handed_file *file, struct error *error)
{
    struct iovec part = {(void *)request, sizeof *request};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof file->descriptors)] = {0};
    if (file) {
        message.msg_control = rights;
        message.msg_controllen = sizeof rights;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){CMSG_LEN(sizeof file->descriptors), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), file->descriptors, sizeof file->descriptors);
    }
    return sendmsg(step->socket, &message, MSG_NOSIGNAL) == sizeof *request ||
           error_set(error, "cannot write to process %d: %s", step->visit.target->pid, g_strerror(errno));
}

/* The library then waits for us, so the thread can be stopped at a known place. */
static bool await_reply(struct step *step, struct attach_reply *reply)
{
    int64_t deadline = g_get_monotonic_time() + WORK_PATIENCE_US;
    call_let_run(&step->call);
    while (poll(&(struct pollfd){step->socket, POLLIN, 0}, 1, POLL_MS) <= 0)
        if (!call_is_alive(&step->call) || g_get_monotonic_time() > deadline)
            return false;
    return recv(step->socket, reply, sizeof *reply, 0) == sizeof *reply && call_catch(&step->call, deadline);
}

/* With no answer, the library takes back an attach. */
static bool converse(struct step *step, struct handed_file *file, struct error *error)
{
    const struct attach_reply *reply = &step->reply;
    if (!await_reply(step, &step->reply))
        return is_lost(step, error);
    if (reply->answer == REPLY_FAILED)
        return error_set(error, "process %d: %.*s", step->visit.target->pid, (int)sizeof reply->complaint,
                         reply->complaint);
    if (*reply->complaint)
        terminal_complain("process %d: %.*s", step->visit.target->pid, (int)sizeof reply->complaint,
                          reply->complaint);
    if (!patches_read(&step->patches, step->visit.target, reply))
        return is_lost(step, error);
    if (file && worker_is_abandoned())
        return error_set(error, "interrupted");
    return (!file || handed_file_publish(file, error)) &&
           (send(step->socket, "", 1, MSG_NOSIGNAL) == 1 || is_lost(step, error));
}

static bool take_slice(struct step *step, struct target *target, const struct attach_request *request,
                       struct handed_file *file, struct error *error)
{
    if (!visit_begin(&step->visit, target, error))
        return false;
    step->call = visit_new_call(&step->visit);
    uint64_t name = call_push(&step->call, ATTACH_STEP_SYMBOL, sizeof ATTACH_STEP_SYMBOL);
    enum call_stop stop = CALL_LOST;
    bool is_done = (call_begin(&step->call, target->libc.dlsym, 0, name) || is_lost(step, error)) &&
                   connect_to_library(step, &stop, error) && send_request(step, request, file, error) &&
                   converse(step, file, error);
    if (step->socket >= 0) {
        shutdown(step->socket, SHUT_RDWR);
        close(step->socket);
    }
    /* One that is running freely goes back by itself. */
    int64_t deadline = g_get_monotonic_time() + VISIT_PATIENCE_US;
    while (stop < CALL_RETURNED && step->visit.tracee.state == TRACEE_STOPPED)
        stop = call_advance(&step->call, deadline);
    call_end(&step->call);
    visit_end(&step->visit);
    return is_done;
}

bool step_take(struct target *target, const struct attach_request *request, struct handed_file *file,
               struct error *error)
{
    for (;; g_usleep(BETWEEN_SLICES_US)) {
        struct step step = {.socket = -1};
        bool is_taken = take_slice(&step, target, request, file, error) &&
                        patches_switch(&step.patches, target, request->step == STEP_JOIN, error);
        patches_clear(&step.patches);
        if (!is_taken || step.reply.answer == REPLY_DONE)
            return is_taken;
        if (request->step != STEP_WITHDRAW && worker_is_abandoned())
            return error_set(error, "interrupted");
    }
}
