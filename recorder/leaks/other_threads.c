#include "recorder/leaks/other_threads.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "recorder/os/entries.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "start_task.h"
#include "traced_thread.h"

enum {
    MAX_THREADS = 1 << 15,
    STACK_SIZE = 64 << 10,
    POLL_NS = 100000,
    MOST_POLLS = 20000, /* two seconds, for a thread that waits for a disk */
    TASK_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED
};

struct stopped_registers {
    struct user_regs_struct general;
    uint64_t vectors[TRACED_VECTOR_WORDS];
};

struct stopper {
    _Alignas(16) char stack[STACK_SIZE];
    stopped_work *work;
    void *context;
    long pid, directory;
    _Atomic uint32_t may_begin;
    struct scan_outcome outcome;
    bool is_done, has_met_self;
    unsigned polls;
    size_t count, listed;
    uint64_t entries[512];
    struct scan_thread threads[MAX_THREADS];
    struct stopped_registers *registers[MAX_THREADS];
};

typedef void thread_visitor(struct stopper *stopper, long tid, const char *name);

static void refuse(struct stopper *stopper, enum scan_refusal refusal, long error)
{
    if (!stopper->outcome.refusal)
        stopper->outcome = (struct scan_outcome){refusal, (int)-error};
}

static void visit_threads(struct stopper *stopper, thread_visitor *visit)
{
    struct entries entries = ENTRIES_IN(stopper->directory, stopper->entries);
    long position = os_call(SYS_lseek, stopper->directory, 0, SEEK_SET);
    for (const char *name; position == 0 && (name = entries_next(&entries));) {
        long tid = 0;
        for (const char *digit = name; *digit >= '0' && *digit <= '9'; digit++)
            tid = tid * 10 + (*digit - '0');
        if (tid)
            visit(stopper, tid, name);
    }
    if (position < 0 || entries.size < 0)
        refuse(stopper, SCAN_REFUSED_NO_PROC, position < 0 ? position : entries.size);
}

/* "7 (name) Z ..." */
static bool has_ended(const struct stopper *stopper, const char *name)
{
    char text[128];
    strcpy(stpcpy(text, name), "/stat");
    long file = os_call(SYS_openat, stopper->directory, text, O_RDONLY | O_CLOEXEC);
    long size = file < 0 ? file : os_call(SYS_read, file, text, sizeof text);
    if (file >= 0)
        os_call(SYS_close, file);
    const char *name_end = size > 2 ? memrchr(text, ')', (size_t)size - 2) : NULL;
    return name_end ? name_end[2] == 'Z' || name_end[2] == 'X' : size == -ENOENT || size == -ESRCH;
}

/* False if it has ended instead. A signal that comes first is passed on, and cancels our request. */
static bool await_stop(struct stopper *stopper, long tid, const char *name)
{
    for (int status; stopper->polls < MOST_POLLS;) {
        long changed = os_call(SYS_wait4, tid, &status, __WALL | WNOHANG, NULL);
        if (changed < 0 || (changed > 0 ? !WIFSTOPPED(status) : has_ended(stopper, name)))
            return false;
        if (changed > 0 && status >> 16 == PTRACE_EVENT_STOP)
            return true;
        if (changed > 0) {
            os_call(SYS_ptrace, PTRACE_INTERRUPT, tid, 0, 0);
            os_call(SYS_ptrace, PTRACE_CONT, tid, 0, WSTOPSIG(status));
        } else {
            stopper->polls++;
            os_call(SYS_nanosleep, &(struct timespec){.tv_nsec = POLL_NS}, NULL);
        }
    }
    refuse(stopper, SCAN_REFUSED_STUCK_THREAD, 0);
    return false;
}

static long request(long what, long tid, uint64_t address, void *data)
{
    return os_call(SYS_ptrace, what, tid, address, data);
}

static void take_registers(struct stopper *stopper, long tid, struct stopped_registers *registers)
{
    struct iovec general = {&registers->general, sizeof registers->general};
    long error = os_call(SYS_ptrace, PTRACE_GETREGSET, tid, NT_PRSTATUS, &general);
    if (!error && traced_undo_interruption(request, tid, &registers->general))
        error = os_call(SYS_ptrace, PTRACE_SETREGSET, tid, NT_PRSTATUS, &general);
    struct iovec vectors = {registers->vectors, sizeof registers->vectors};
    if (!error && os_call(SYS_ptrace, PTRACE_GETREGSET, tid, TRACED_VECTOR_SET, &vectors) != 0)
        error = os_call(SYS_ptrace, PTRACE_GETREGSET, tid, NT_PRFPREG, &vectors);
    uint64_t words[TRACED_THREAD_POINTER_WORD + 1] = {0};
    if (!error)
        error = os_call(SYS_ptrace, PTRACE_GETREGSET, tid, TRACED_THREAD_POINTER_SET,
                        (&(struct iovec){words, sizeof words}));
    if (error)
        refuse(stopper, SCAN_REFUSED_NO_TRACE, error);
    stopper->registers[stopper->count] = registers;
    stopper->threads[stopper->count++] = (struct scan_thread){
        .tid = (uint64_t)tid,
        .stack_pointer = traced_stack_pointer(&registers->general) - TRACED_RED_ZONE,
        .thread_pointer = words[TRACED_THREAD_POINTER_WORD],
        .registers = (const uint64_t *)registers,
        .register_count = sizeof *registers / sizeof(uint64_t),
    };
}

static bool is_stopped(const struct stopper *stopper, long tid)
{
    for (size_t i = 0; i < stopper->count; i++)
        if (stopper->threads[i].tid == (uint64_t)tid)
            return true;
    return false;
}

/* A thread that ends in the middle of a listing can hide another, so that too calls for one more round. */
static void stop_thread(struct stopper *stopper, long tid, const char *name)
{
    if (stopper->outcome.refusal || is_stopped(stopper, tid) ||
        (tid == stopper->pid && has_ended(stopper, name)))
        return;
    stopper->listed++;
    struct stopped_registers *registers =
        stopper->count < MAX_THREADS ? memory_allocate(sizeof *registers) : NULL;
    if (!registers) {
        refuse(stopper, SCAN_REFUSED_NO_MEMORY, 0);
        return;
    }
    long error = os_call(SYS_ptrace, PTRACE_SEIZE, tid, 0, 0);
    if (error && !has_ended(stopper, name))
        refuse(stopper, SCAN_REFUSED_NO_TRACE, error);
    if (!error && os_call(SYS_ptrace, PTRACE_INTERRUPT, tid, 0, 0) == 0 && await_stop(stopper, tid, name))
        take_registers(stopper, tid, registers);
    else
        memory_free(registers, sizeof *registers);
}

/* The kernel lets the threads go when this task ends, however it ends. */
static void run_task(void *context)
{
    struct stopper *stopper = context;
    os_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    /* An unseen seccomp filter may kill this task. A limit of 1 also keeps its core from a pipe. */
    os_call(SYS_prlimit64, 0, RLIMIT_CORE, &((struct rlimit){1, 1}), NULL);
    /* After unshare(CLONE_NEWPID), the threads' ids mean nothing here. */
    if (os_call(SYS_getppid) != stopper->pid)
        return;
    while (!stopper->may_begin)
        os_call(SYS_futex, &stopper->may_begin, FUTEX_WAIT_PRIVATE, 0,
                &(struct timespec){.tv_nsec = POLL_NS});
    for (unsigned rounds = 0; stopper->listed > 0 && !stopper->outcome.refusal; rounds++) {
        stopper->listed = 0;
        visit_threads(stopper, stop_thread);
        if (rounds == MOST_POLLS)
            refuse(stopper, SCAN_REFUSED_STUCK_THREAD, 0);
    }
    if (!stopper->outcome.refusal)
        stopper->work(stopper->context, stopper->threads, stopper->count);
    stopper->is_done = true;
}

static void work_in_task(struct stopper *stopper)
{
    char *top = stopper->stack + sizeof stopper->stack;
    bool is_allowed = os_allows(SYS_clone, TASK_FLAGS, top) && os_allows(SYS_exit, 0) &&
                      os_allows(SYS_wait4, 1, NULL, __WCLONE) && os_allows(SYS_ptrace, PTRACE_SEIZE, 1);
    long task = is_allowed ? start_task(TASK_FLAGS, top, run_task, stopper) : -EPERM;
    if (task < 0) {
        refuse(stopper, SCAN_REFUSED_NO_TRACE, task);
        return;
    }
    /* Yama lets a process name the one that may trace it. */
    os_call(SYS_prctl, PR_SET_PTRACER, task);
    stopper->may_begin = true;
    while (os_call(SYS_wait4, task, NULL, __WCLONE, NULL) == -EINTR)
        continue;
    if (!stopper->is_done)
        refuse(stopper, SCAN_REFUSED_NO_TRACE, 0);
}

static void count_thread(struct stopper *stopper, long tid, const char *name)
{
    (void)name;
    bool is_self = (uint64_t)tid == stopper->threads[0].tid;
    stopper->has_met_self |= is_self;
    stopper->listed++;
}

struct scan_outcome other_threads_stop_for(stopped_work *work, void *context, const struct scan_thread *self)
{
    struct stopper *stopper = memory_allocate(sizeof *stopper);
    if (!stopper)
        return (struct scan_outcome){SCAN_REFUSED_NO_MEMORY, 0};
    stopper->work = work;
    stopper->context = context;
    stopper->pid = os_call(SYS_getpid);
    stopper->threads[stopper->count++] = *self;
    stopper->directory = os_call(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (stopper->directory < 0) {
        refuse(stopper, SCAN_REFUSED_NO_PROC, stopper->directory);
    } else {
        visit_threads(stopper, count_thread);
        /* A /proc of another PID namespace has other numbers for the threads. */
        if (stopper->listed == 1)
            work(context, self, 1);
        else if (stopper->has_met_self)
            work_in_task(stopper);
        else
            refuse(stopper, SCAN_REFUSED_NO_PROC, 0);
        os_call(SYS_close, stopper->directory);
    }
    struct scan_outcome outcome = stopper->outcome;
    for (size_t i = 1; i < stopper->count; i++)
        memory_free(stopper->registers[i], sizeof **stopper->registers);
    memory_free(stopper, sizeof *stopper);
    return outcome;
}
