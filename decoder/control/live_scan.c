#include "decoder/control/live_scan.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/process_copy.h"
#include "decoder/ptrace/refusal.h"
#include "decoder/read/memory/process_finder.h"
#include "recorder/base/scan/scanner.h"

struct job {
    const struct scan_subject *subject;
    pid_t pid, tid; /* `tid` is of a thread that lives */
    struct memory_scan *scan;
    struct scanner *scanner;
    GArray *threads;      /* struct scan_thread */
    GPtrArray *registers; /* what those point to */
};

static volatile sig_atomic_t deferred_signal;

static long call_system(long a, long b, long c, long d, long e, long f, long number)
{
    long result = syscall(number, a, b, c, d, e, f);
    return result < 0 ? -errno : result;
}

static bool store(void *scan, enum scan_section section, const void *bytes, size_t size)
{
    g_string_append_len(((struct memory_scan *)scan)->sections[section], bytes, (gssize)size);
    return true;
}

static void store_position(void *scan, uint32_t buffer, uint64_t sequence, uint32_t bytes)
{
    memory_scan_add_position(scan, buffer, (struct scan_position){sequence, bytes});
}

/* Whether that process runs this very image. If not, errno is EPERM where we may not look. */
static bool try_process(struct job *job, pid_t pid)
{
    g_autoptr(GArray) threads = proc_threads(pid);
    errno = 0;
    for (unsigned index = 0; index < threads->len; index++) {
        uint64_t image_id;
        job->pid = pid;
        job->tid = g_array_index(threads, pid_t, index);
        if (proc_read(job->tid, job->subject->anchor, &image_id, sizeof image_id))
            return image_id == job->subject->image->id;
        if (errno != ESRCH)
            break;
    }
    return false;
}

static bool find_process(struct job *job)
{
    const struct process *recorded = &job->subject->image->process;
    const char *reason;
    pid_t pid = process_finder_find_pid(recorded->pid, recorded->open_file, &reason);
    if (pid && try_process(job, pid))
        return true;
    if (pid && errno == EPERM) {
        struct error error;
        struct ptrace_rights rights = ptrace_rights_over(pid);
        ptrace_explain_refusal(pid, EPERM, &rights, &error);
        job->scan->failure = g_strdup(error.message);
    }
    return false;
}

static void open_scanner(struct job *job, pid_t tid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d", tid);
    scanner_open(job->scanner, directory, tid, job->subject->anchor);
}

static void take_threads(struct job *job, const struct stopped_process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++) {
        const struct tracee *tracee = process_thread(process, index);
        g_autoptr(GBytes) vectors = registers_get_vectors(tracee->tid);
        GByteArray *words = g_byte_array_new();
        g_byte_array_append(words, (const uint8_t *)&tracee->registers, sizeof tracee->registers);
        if (vectors)
            g_byte_array_append(words, g_bytes_get_data(vectors, NULL), (unsigned)g_bytes_get_size(vectors));
        g_ptr_array_add(job->registers, words);
        struct scan_thread thread = {
            .tid = (uint64_t)tracee->tid,
            .stack_pointer = registers_stack_pointer(&tracee->registers) - STACK_RED_ZONE,
            .thread_pointer = registers_thread_pointer(&tracee->registers),
            .registers = (const uint64_t *)words->data,
            .register_count = words->len / sizeof(uint64_t),
        };
        g_array_append_val(job->threads, thread);
    }
}

static void aim(struct job *job)
{
    scanner_aim(job->scanner, (const struct scan_thread *)job->threads->data, job->threads->len);
}

static void read_all(struct job *job, enum scan_choice choice)
{
    scanner_list_mappings(job->scanner);
    aim(job);
    scanner_read_pointers(job->scanner, choice);
    scanner_finish(job->scanner);
}

static void read_copy(struct job *job, struct process_copy *copy)
{
    scanner_close(job->scanner);
    open_scanner(job, copy->tracee.pid);
    read_all(job, SCAN_WHAT_FORK_COPIES);
    if (proc_has_ended(copy->tracee.pid))
        job->scan->failure =
            g_strdup("its copy was killed, as when memory runs out. Free some, and try again");
    process_copy_discard(copy);
}

static const char *why_not_copied(const struct stopped_process *process)
{
    return borrow_may_be_fatal(process_thread(process, 0)->tid) ? "it has a seccomp filter"
                                                                : "it could not fork";
}

/* What a copy would not have is listed beforehand, as that takes as long as the fork. */
static void *scan_process(void *context)
{
    struct job *job = context;
    struct error error;
    struct borrowed_code code;
    struct stopped_process process;
    bool has_code = borrowed_code_find(job->tid, &code, &error);
    open_scanner(job, job->tid);
    scanner_list_mappings(job->scanner);
    if (job->scanner->refusal)
        return NULL;
    if (!process_stop(&process, job->pid, &error)) {
        job->scan->failure = g_strdup(error.message);
        return NULL;
    }
    job->scan->ticks = timebase_ticks_now(job->subject->image->run->has_kernel_clock);
    take_threads(job, &process);
    scanner_visit_positions(job->scanner, store_position, job->scan);
    struct process_copy copy;
    bool is_copied = has_code && !job->scanner->refusal && process_copy_make(&copy, &process, &code, &error);
    if (is_copied) {
        aim(job);
        scanner_read_pointers(job->scanner, SCAN_WHAT_ESCAPES_FORK);
    } else {
        job->scan->pause_cause = why_not_copied(&process);
        scanner_close(job->scanner);
        open_scanner(job, process_thread(&process, 0)->tid);
        read_all(job, SCAN_ALL);
    }
    job->scan->pause_ns = (uint64_t)process_release(&process) * 1000;
    if (is_copied)
        read_copy(job, &copy);
    return NULL;
}

static void defer_signal(int number)
{
    deferred_signal = number;
}

/* The process would survive our death, but be left with the copy as a zombie. */
static void scan_undisturbed(struct job *job)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP};
    struct sigaction before[G_N_ELEMENTS(signals)],
        deferring = {.sa_handler = defer_signal, .sa_flags = SA_RESTART};
    for (size_t index = 0; index < G_N_ELEMENTS(signals); index++)
        sigaction(signals[index], &deferring, &before[index]);
    g_thread_join(g_thread_new("scan", scan_process, job));
    for (size_t index = 0; index < G_N_ELEMENTS(signals); index++)
        sigaction(signals[index], &before[index], NULL);
    if (deferred_signal)
        raise(deferred_signal);
    deferred_signal = 0;
}

/* False if it failed because the process went away. */
static bool run_job(struct job *job)
{
    g_autofree struct scanner *scanner = job->scanner = g_new0(struct scanner, 1);
    job->threads = g_array_new(false, false, sizeof(struct scan_thread));
    job->registers = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    scanner->system_call = call_system;
    scanner->store = store;
    scanner->context = job->scan;
    scanner->page_size = (uint64_t)getpagesize();
    scan_undisturbed(job);
    scanner_close(scanner);
    g_array_unref(job->threads);
    g_ptr_array_unref(job->registers);
    job->scan->flags = scanner->flags;
    if (scanner->refusal && !job->scan->failure)
        memory_scan_refuse(job->scan, scanner->refusal, (uint64_t)scanner->error);
    return !job->scan->failure || try_process(job, job->pid);
}

struct memory_scan *live_scan(const struct scan_subject *subject)
{
    struct job job = {.subject = subject, .scan = memory_scan_new()};
    job.scan->is_live = true;
    bool is_there = true;
    if (!subject->anchor)
        memory_scan_refuse(job.scan, SCAN_REFUSED_OTHER_VERSION, 0);
    else if (subject->image->state.stop ||
             control_state_of(subject->image->state.control) == CONTROL_DETACHED)
        job.scan->failure = g_strdup("its recording has ended, so its blocks are not known. Record it again");
    else
        is_there = find_process(&job) ? run_job(&job) : job.scan->failure != NULL;
    if (!is_there)
        g_clear_pointer(&job.scan, memory_scan_free);
    return job.scan;
}
