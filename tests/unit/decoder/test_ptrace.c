#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/process_copy.h"
#include "decoder/ptrace/refusal.h"

enum { WAITERS = 3, ANSWER = 42 };

/* A child whose threads wait in epoll_wait. It exits with 0 only if it has noticed nothing. */
struct target {
    pid_t pid;
    int input;
};

static int epoll;
static volatile int marker;

static void *wait_undisturbed(void *unused)
{
    struct epoll_event event;
    sigset_t mask;
    fesetround(FE_UPWARD);
    if (epoll_wait(epoll, &event, 1, -1) != 1 || fegetround() != FE_UPWARD)
        _exit(1);
    if (pthread_sigmask(SIG_BLOCK, NULL, &mask) || sigismember(&mask, SIGUSR1) ||
        !sigismember(&mask, SIGCHLD))
        _exit(2);
    return unused;
}

static void run_target(int input)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    marker = ANSWER;
    epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, input, &(struct epoll_event){.events = EPOLLIN});
    pthread_t threads[WAITERS - 1];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_create(&threads[i], NULL, wait_undisturbed, NULL);
    wait_undisturbed(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
    sigpending(&signals);
    _exit(sigismember(&signals, SIGCHLD) || waitpid(-1, NULL, __WALL | WNOHANG) != -1 ? 3 : 0);
}

static unsigned count_waiters(pid_t pid)
{
    struct stopped_process process;
    struct error error;
    unsigned count = 0;
    assert_true(process_stop(&process, pid, &error));
    for (unsigned i = 0; i < process.threads->len; i++)
        count += registers_syscall_result(&process_thread(&process, i)->registers) == -RESTART_UNLESS_HANDLED;
    process_release(&process);
    return count;
}

static struct target start_target(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        run_target(ends[0]);
    }
    close(ends[0]);
    while (count_waiters(pid) < WAITERS)
        g_usleep(1000);
    return (struct target){pid, ends[1]};
}

static void assert_exits_well(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

static void assert_noticed_nothing(struct target target)
{
    close(target.input);
    assert_exits_well(target.pid);
}

static void test_a_copy_keeps_its_moment_and_leaves_no_trace(void **state)
{
    (void)state;
    struct target target = start_target();
    struct stopped_process process;
    struct borrowed_code code;
    struct process_copy copy;
    struct error error;
    assert_true(borrowed_code_find(target.pid, &code, &error));
    assert_true(process_stop(&process, target.pid, &error));
    assert_true(process_copy_make(&copy, &process, &code, &error));
    process_release(&process);

    int value = 0;
    assert_true(proc_write(target.pid, (uintptr_t)&marker, &value, sizeof value));
    assert_true(proc_read(copy.tracee.pid, (uintptr_t)&marker, &value, sizeof value));
    assert_int_equal(value, ANSWER);
    process_copy_discard(&copy);
    assert_noticed_nothing(target);
}

/* Leaves the thread at the end of a borrowed system call, with its signals blocked. */
static bool borrow_and_die(pid_t pid)
{
    struct stopped_process process;
    struct borrowed_code code;
    struct borrowed_thread thread;
    struct error error;
    long result = 0;
    return borrowed_code_find(pid, &code, &error) && process_stop(&process, pid, &error) &&
           borrow_begin(&thread, process_thread(&process, 1), &code, &error) &&
           borrow_syscall(&thread, &(struct syscall_request){.number = SYS_getpid}, &result, NULL) &&
           result == pid;
}

static void test_a_borrowed_thread_recovers_when_the_tracer_dies(void **state)
{
    (void)state;
    struct target target = start_target();
    pid_t tracer = fork();
    if (tracer == 0)
        _exit(borrow_and_die(target.pid) ? 0 : 1);
    int status;
    assert_int_equal(waitpid(tracer, &status, 0), tracer);
    assert_int_equal(status, 0);
    assert_noticed_nothing(target);
}

static void test_a_process_that_was_stopped_stays_stopped(void **state)
{
    (void)state;
    pid_t pid = fork();
    if (pid == 0)
        _exit(raise(SIGSTOP));
    int status;
    assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
    struct stopped_process process;
    struct error error;
    for (int round = 0; round < 2; round++) {
        assert_true(process_stop(&process, pid, &error));
        assert_true(process_thread(&process, 0)->is_job_stopped);
        process_release(&process);
    }
    kill(pid, SIGCONT);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

static void do_nothing(int signal)
{
    (void)signal;
}

static int wait_for_signal(void)
{
    return pause();
}

static int wait_for_event(void)
{
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
}

static int wait_for_byte(void)
{
    int ends[2];
    return pipe(ends) ? 0 : (int)read(ends[0], ends, 1);
}

static int wait_an_hour(void)
{
    return nanosleep(&(struct timespec){3600, 0}, NULL);
}

/* It exits with 0 if SIGUSR1 ends its wait. */
static pid_t start_sleeper(int (*wait)(void))
{
    pid_t pid = fork();
    if (pid == 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
        _exit(wait() == -1 && errno == EINTR ? 0 : 1);
    }
    while (proc_state(pid) != 'S')
        g_usleep(1000);
    return pid;
}

static void borrow_briefly(struct stopped_process *process)
{
    struct borrowed_code code;
    struct borrowed_thread thread;
    struct error error;
    long result;
    assert_true(borrowed_code_find(process->pid, &code, &error));
    assert_true(borrow_begin(&thread, process_thread(process, 0), &code, &error));
    assert_true(borrow_syscall(&thread, &(struct syscall_request){.number = SYS_getpid}, &result, NULL));
    borrow_end(&thread);
}

static void test_a_signal_that_comes_during_a_stop_ends_the_wait(void **state)
{
    (void)state;
    int (*const waits[])(void) = {wait_for_signal, wait_for_event, wait_for_byte, wait_an_hour};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(waits); i++) {
        pid_t pid = start_sleeper(waits[i / 2]);
        struct stopped_process process;
        struct error error;
        assert_true(process_stop(&process, pid, &error));
        kill(pid, SIGUSR1);
        if (i % 2)
            borrow_briefly(&process);
        process_release(&process);
        assert_exits_well(pid);
    }
}

/* Only restart_syscall knows how much of it is left. */
static void test_a_borrowed_sleep_goes_on_and_does_not_start_over(void **state)
{
    (void)state;
    pid_t pid = start_sleeper(wait_an_hour);
    struct stopped_process process;
    struct error error;
    assert_true(process_stop(&process, pid, &error));
    borrow_briefly(&process);
    process_release(&process);
    while (proc_state(pid) != 'S')
        g_usleep(1000);
    g_autofree char *path = g_strdup_printf("/proc/%d/syscall", pid), *line = NULL;
    assert_true(g_file_get_contents(path, &line, NULL, NULL));
    kill(pid, SIGUSR1);
    assert_exits_well(pid);
    assert_int_equal(g_ascii_strtoll(line, NULL, 10), SYS_restart_syscall);
}

static void assert_refusal(struct ptrace_rights rights, const char *words)
{
    struct error error;
    assert_false(ptrace_explain_refusal(7, EPERM, &rights, &error));
    assert_non_null(strstr(error.message, words));
}

static void test_a_refusal_names_its_cause(void **state)
{
    (void)state;
    assert_refusal((struct ptrace_rights){.tracer = 9, .is_root = true}, "process 9 already does");
    assert_refusal((struct ptrace_rights){.is_other_user = true, .yama_scope = 1}, "another user");
    assert_refusal((struct ptrace_rights){.yama_scope = 1}, "ptrace_scope");
    assert_refusal((struct ptrace_rights){.yama_scope = 3, .is_root = true}, "restarted");
    assert_refusal((struct ptrace_rights){.is_undumpable = true}, "not to be dumped");
    assert_refusal((struct ptrace_rights){.is_root = true}, "SYS_PTRACE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_copy_keeps_its_moment_and_leaves_no_trace),
        cmocka_unit_test(test_a_borrowed_thread_recovers_when_the_tracer_dies),
        cmocka_unit_test(test_a_process_that_was_stopped_stays_stopped),
        cmocka_unit_test(test_a_signal_that_comes_during_a_stop_ends_the_wait),
        cmocka_unit_test(test_a_borrowed_sleep_goes_on_and_does_not_start_over),
        cmocka_unit_test(test_a_refusal_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
