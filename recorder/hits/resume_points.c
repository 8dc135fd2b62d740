#include "recorder/hits/resume_points.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <time.h>

#include "recorder/base/word_search.h"
#include "recorder/os/entries.h"
#include "recorder/os/list.h"

enum {
    PROGRESS_NS = 2000000, /* of CPU time: far more than a few instructions take */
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
    if (directory < 0)
        return false;
    long self = os_call(SYS_gettid);
    bool has_self = false;
    struct entries entries = ENTRIES_IN(directory, buffer);
    for (const char *name; (name = entries_next(&entries));) {
        int32_t id = (int32_t)parse_number(name, 10);
        has_self |= id == self;
        if (id && id != self)
            LIST_ADD(*threads, id, cpu_ns_of(id));
    }
    os_call(SYS_close, directory);
    return entries.size == 0 && has_self && !threads->memory.failed;
}

bool resume_points_is_alone(void)
{
    thread_list threads = {0};
    bool is_alone = list_others(&threads) ? threads.count == 0 : __libc_single_threaded;
    LIST_FREE(threads);
    return is_alone;
}

struct own_memory {
    long pagemap;
    resume_point_visitor *visit;
};

static bool read_pagemap(void *context, uint64_t offset, void *bytes, size_t size)
{
    const struct own_memory *own = context;
    return os_call(SYS_pread64, own->pagemap, bytes, size, offset) == (long)size;
}

/* Another thread may unmap it at any moment, so the kernel reads it. */
static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    long result = os_copy_safely(bytes, address, size);
    return result >= 0 || result == -EFAULT;
}

static void visit_word(void *context, uint64_t address, uint64_t word)
{
    (void)address;
    ((const struct own_memory *)context)->visit(word);
}

/* The line starts as in "7f00-7f80 rw-p". */
static bool search_if_writable(struct word_search *search, const char *line)
{
    const char *end = strchr(line, '-'), *rights = strchr(line, ' ');
    return end && rights &&
           (rights[2] != 'w' ||
            word_search_mapping(search, parse_number(line, 16), parse_number(end + 1, 16)));
}

static bool search_mappings(struct word_search *search, long maps)
{
    char line[sizeof "ffffffffffffffff-ffffffffffffffff rw-p"] = "";
    size_t used = 0;
    long size;
    while ((size = os_call(SYS_read, maps, buffer, sizeof buffer)) > 0) {
        for (const char *next = (const char *)buffer; size > 0; size--, next++) {
            if (used < sizeof line - 1)
                line[used++] = *next;
            if (*next != '\n')
                continue;
            if (!search_if_writable(search, line))
                return false;
            used = 0;
        }
    }
    return size == 0;
}

static bool visit_memory(uintptr_t low, uintptr_t high, resume_point_visitor *visit)
{
    static struct word_search search;
    long maps = os_call(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return false;
    struct own_memory own = {os_call(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC),
                             visit};
    search = (struct word_search){.read_pagemap = read_pagemap,
                                  .read_memory = read_memory,
                                  .visit = visit_word,
                                  .context = &own,
                                  .low = low,
                                  .high = high,
                                  .page_size = os_page_size(),
                                  .quota = WORD_SEARCH_QUOTA};
    bool is_whole = own.pagemap >= 0 && search_mappings(&search, maps);
    search.context = NULL;
    if (own.pagemap >= 0)
        os_call(SYS_close, own.pagemap);
    os_call(SYS_close, maps);
    return is_whole;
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
    visit(address);
    /* A system call that is started again. */
    visit(address - CPU_SYSTEM_CALL_SIZE);
    return true;
}

bool resume_points_visit(uintptr_t low, uintptr_t high, resume_point_visitor *visit)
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
    /* Last: a thread that has run may have done so in a handler, whose frame stays until it has gone on. */
    return is_listed && !left && visit_memory(low, high, visit);
}
