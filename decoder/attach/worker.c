#include "decoder/attach/worker.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/ptrace/tracee.h"

static struct shared {
    pid_t command;
    volatile sig_atomic_t is_interrupted;
    bool is_done;
    struct error error;
} * shared;

bool worker_is_abandoned(void)
{
    return shared->is_interrupted || getppid() != shared->command;
}

static void note_interrupt(int number)
{
    (void)number;
    shared->is_interrupted = true;
}

static G_NORETURN void work(worker_job *job, void *context)
{
    setsid();
    prctl(PR_SET_NAME, "attach-worker"); /* out of the reach of `pkill -9 libtrace` */
    tracee_wake_at_stops();
    struct error error = {{0}};
    shared->is_done = job(context, &error);
    shared->error = error;
    fflush(NULL);
    _exit(0);
}

bool worker_run(worker_job *job, void *context, bool outlasts_interrupt, struct error *error)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(error, "cannot map memory: %s", g_strerror(errno));
    shared->command = getpid();
    error_set(&shared->error, "the process that did the work was killed");
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    fflush(NULL);
    pid_t worker = fork();
    if (worker == 0)
        work(job, context);
    if (worker < 0)
        error_set(&shared->error, "cannot fork: %s", g_strerror(errno));
    struct sigaction on_interrupt, on_termination,
        action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, outlasts_interrupt ? &action : NULL, &on_interrupt);
    sigaction(SIGTERM, outlasts_interrupt ? &action : NULL, &on_termination);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (worker > 0)
        waitpid(worker, NULL, 0);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGTERM, &on_termination, NULL);
    bool is_done = shared->is_done;
    if (!is_done)
        *error = shared->error;
    munmap(shared, sizeof *shared);
    return is_done;
}
