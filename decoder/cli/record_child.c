#include "decoder/cli/record_child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/base/guarded_word.h"
#include "recorder/format/file.h"

enum { STATUS_NOT_RUN = 127, STATUS_OF_SIGNALS = 128 };

static uint64_t now_ns(void)
{
    return (uint64_t)g_get_monotonic_time() * 1000;
}

/* What the terminal sends goes to the whole process group, the child included; a hang-up to its leader alone.
 */
static bool child_has_it_too(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return getpgid(child) == getpgrp() && signal->si_signo != SIGALRM &&
               !(signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid == child;
}

static void pass_on(const siginfo_t *signal, pid_t child)
{
    if (!child_has_it_too(signal, child)) {
        if (signal->si_code == SI_QUEUE)
            sigqueue(child, signal->si_signo, signal->si_value);
        else
            kill(child, signal->si_signo);
    }
}

static bool is_job_control_stop(int status)
{
    return WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP;
}

static void wait_passing_signals_on(struct record_child *child, const sigset_t *signals)
{
    for (;;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) < 0)
            continue;
        if (signal.si_signo != SIGCHLD) {
            pass_on(&signal, child->pid);
        } else if (waitpid(child->pid, &child->wait_status, WNOHANG | WUNTRACED) == child->pid) {
            if (!WIFSTOPPED(child->wait_status))
                return;
            if (is_job_control_stop(child->wait_status))
                raise(SIGSTOP);
        }
    }
}

/* So that a pipe ends when the child closes it. stderr stays, for the last word. */
static void let_go_of_descriptors(void)
{
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
}

bool record_child_run(struct record_child *child, struct error *error)
{
    int report[2], failure = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return error_set(error, "cannot run %s: %s", child->command[0], g_strerror(errno));
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    child->started_ns = now_ns();
    child->pid = fork();
    if (child->pid == 0) {
        child->prepare(child->context);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        execvp(child->command[0], (char *const *)child->command);
        failure = errno;
        _exit(write(report[1], &failure, sizeof failure) > 0 ? STATUS_NOT_RUN : EXIT_FAILURE);
    }
    failure = child->pid < 0 ? errno : 0;
    close(report[1]);
    if (!failure && read(report[0], &failure, sizeof failure) > 0)
        waitpid(child->pid, NULL, 0);
    close(report[0]);
    if (failure)
        return error_set(error, "cannot run %s: %s", child->command[0], g_strerror(failure));
    let_go_of_descriptors();
    wait_passing_signals_on(child, &all);
    return true;
}

static void note_in_status(const struct record_child *child, struct image_status *status)
{
    uint64_t start = status->identity.start.monotonic_ns;
    if (status->identity.pid != (uint32_t)child->pid || start < child->started_ns ||
        status->ending != guarded_pack(ENDING_NONE))
        return;
    status->ending_us = guarded_pack((MAX(now_ns(), start) - start) / 1000);
    status->ending = guarded_pack(ENDING_SIGNAL | (uint64_t)WTERMSIG(child->wait_status) << 8);
}

/* An image that followed a change of user is further on in its predecessor's file. */
static void note_in_chunks(const struct record_child *child, uint8_t *file, uint64_t size)
{
    const uint64_t image_size = sizeof(struct chunk_header) + sizeof(struct image_status);
    for (uint64_t offset = sizeof(struct file_header); offset + image_size <= size;) {
        struct chunk_header *chunk = (struct chunk_header *)(file + offset);
        bool is_chunk =
            chunk->magic == CHUNK_MAGIC && chunk->size >= sizeof *chunk && chunk->size <= size - offset;
        if (is_chunk && chunk->kind == CHUNK_IMAGE)
            note_in_status(child, (struct image_status *)(chunk + 1));
        offset += is_chunk ? chunk->size / CHUNK_ALIGNMENT * CHUNK_ALIGNMENT : CHUNK_ALIGNMENT;
    }
}

static void note_in_file(const struct record_child *child, const char *path)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return;
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (file != MAP_FAILED) {
        note_in_chunks(child, file, size);
        munmap(file, size);
    }
}

static void note_in_directory(const struct record_child *child, const char *directory, bool with_later_runs)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    g_autofree char *prefix = g_strdup_printf("%d-", child->pid);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_str_has_prefix(name, prefix) && g_str_has_suffix(name, IMAGE_FILE_SUFFIX))
            note_in_file(child, path);
        else if (with_later_runs && g_str_has_prefix(name, LATER_RUN_PREFIX))
            note_in_directory(child, path, false);
    }
}

void record_child_note_signal(const struct record_child *child, const char *directory)
{
    if (WIFSIGNALED(child->wait_status))
        note_in_directory(child, directory, true);
}

int record_child_pass_on_status(const struct record_child *child)
{
    if (WIFEXITED(child->wait_status))
        return WEXITSTATUS(child->wait_status);
    int fatal = WTERMSIG(child->wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, fatal);
    /* A core of this process would replace the child's. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    signal(fatal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(fatal);
    return STATUS_OF_SIGNALS + fatal;
}
