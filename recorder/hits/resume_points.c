#include "recorder/hits/resume_points.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/uio.h>
#include <time.h>

#include "recorder/format/hit_records.h"
#include "recorder/os/list.h"

enum {
    PROGRESS_NS = 2000000, /* of CPU time: far more than a few instructions and the usual handler take */
    PAUSE_NS = 1000000,
    MOST_ROUNDS = 2000,
    THREAD_CLOCK = 6, /* the low bits of the id of a thread's CPU clock */
};

struct watched_thread {
    int32_t id; /* 0 once it is accounted for */
    uint64_t first_cpu_ns;
};

typedef LIST(struct watched_thread) thread_list;

static uint64_t buffer[CPU_LEAST_PAGE_SIZE / sizeof(uint64_t)];

/* 0 if it is gone. */
static uint64_t cpu_ns_of(int32_t thread)
{
    struct timespec time = {0};
    os_call(SYS_clock_gettime, (int32_t)(~(uint32_t)thread << 3 | THREAD_CLOCK), &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t parse_number(const char *text, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    for (const char *digit; *text && (digit = strchr(digits, *text)); text++)
        value = value * base + (uint64_t)(digit - digits);
    return value;
}

/* False also if /proc is that of another namespace, whose numbers are not ours. */
static bool list_others(thread_list *threads)
{
    long directory = os_call(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    long self = os_call(SYS_gettid), size = -1;
    bool has_self = false;
    while (directory >= 0 && (size = os_call(SYS_getdents64, directory, buffer, sizeof buffer)) > 0) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)((const char *)buffer + at);
            int32_t id = (int32_t)parse_number(entry->d_name, 10);
            has_self |= id == self;
            if (id && id != self)
                LIST_ADD(*threads, id, cpu_ns_of(id));
        }
    }
    if (directory >= 0)
        os_call(SYS_close, directory);
    return size == 0 && has_self && !threads->memory.failed;
}

bool resume_points_is_alone(void)
{
    thread_list threads = {0};
    bool is_alone = list_others(&threads) ? threads.count == 0 : __libc_single_threaded;
    LIST_FREE(threads);
    return is_alone;
}

/* Another thread's stack may be unmapped at any moment, so the kernel reads it. */
static bool visit_stack(uintptr_t address, bool is_own, resume_point_visitor *visit)
{
    long process = os_call(SYS_getpid);
    for (uintptr_t end = address + HIT_STACK_SEARCH_SIZE; address < end;) {
        address &= -sizeof *buffer;
        size_t size = sizeof buffer - address % sizeof buffer;
        struct iovec into = {buffer, size}, from = {(void *)address, size};
        long result = os_call(SYS_process_vm_readv, process, &into, 1, &from, 1, 0);
        if (result < 0 && result != -EFAULT && is_own && os_is_readable(from.iov_base))
            memcpy(buffer, from.iov_base, size);
        else if (result < 0)
            return result == -EFAULT || is_own;
        for (size_t i = 0; i < size / sizeof *buffer; i++)
            visit(buffer[i]);
        address += size;
    }
    return true;
}

/* The kernel's line is "running", or ends in a sleeper's stack pointer and instruction pointer. */
static bool account_for(const struct watched_thread *thread, resume_point_visitor *visit)
{
    char path[sizeof "/proc/self/task/4294967295/syscall"], line[256];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread->id);
    long size = os_read_file(path, line, sizeof line);
    if (size <= 0)
        return size == -ENOENT || size == -ESRCH;
    char *last = strrchr(line, 'x');
    if (!last)
        return cpu_ns_of(thread->id) > thread->first_cpu_ns + PROGRESS_NS;
    uintptr_t address = parse_number(last + 1, 16);
    *last = 0;
    visit(address);
    /* A system call that is started again. */
    visit(address - CPU_SYSTEM_CALL_SIZE);
    return (last = strrchr(line, 'x')) && visit_stack(parse_number(last + 1, 16), false, visit);
}

bool resume_points_visit(resume_point_visitor *visit)
{
    thread_list threads = {0};
    bool is_listed = list_others(&threads) || __libc_single_threaded;
    uint32_t left = is_listed ? threads.count : 0;
    for (unsigned round = 0; left && round < MOST_ROUNDS; round++) {
        /* nanosleep would make the kernel forget the sleep that a borrowed thread is to go on with. */
        if (round)
            os_call(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = PAUSE_NS});
        FOR_EACH(thread, threads)
        {
            if (thread->id && account_for(thread, visit)) {
                thread->id = 0;
                left--;
            }
        }
    }
    LIST_FREE(threads);
    return is_listed && !left && visit_stack((uintptr_t)__builtin_frame_address(0), true, visit);
}
