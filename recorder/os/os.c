#include "recorder/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "recorder/base/hash.h"
#include "recorder/os/seccomp.h"
#include "time_stamp.h"

/* No mask has SIGKILL, so this stands for "could not be read". */
#define UNKNOWN_MASK UINT64_MAX

/* Nor has any SIGSTOP alone, so this marks a thread that was stepping through itself. */
#define WAS_STEPPING (UINT64_C(1) << (SIGSTOP - 1))

enum { STACK_FOR_SLOW_PATHS = 1024, HUGE_PAGES_FROM = 1 << 20 };

enum { LOCK_FREE, LOCK_HELD, LOCK_AWAITED };

extern INTERNAL const char os_kernel_return[];

_Atomic size_t os_known_page_size;
struct range_table os_own_ranges;
char os_built_in_pages[OS_BUILT_IN_SIZE] __attribute__((aligned(CPU_LARGEST_PAGE_SIZE)));

size_t os_read_page_size(void)
{
    size_t size = getauxval(AT_PAGESZ);
    os_known_page_size = size;
    return size;
}

bool os_would_allow(long a, long b, long c, long d, long e, long f, long number)
{
    if (likely(!seccomp_is_present()))
        return true;
    struct seccomp_data call = {
        (int)number, CPU_SECCOMP_ARCHITECTURE, (uintptr_t)os_kernel_return, {a, b, c, d, e, f}};
    return seccomp_allows(&call);
}

long os_system_call(long a, long b, long c, long d, long e, long f, long number)
{
    return os_would_allow(a, b, c, d, e, f, number) ? os_enter_kernel(a, b, c, d, e, f, number) : -EPERM;
}

void os_avoid_huge_pages(void *address, size_t size)
{
    os_call(SYS_madvise, address, size, MADV_NOHUGEPAGE);
}

void *os_map_from_system(size_t size)
{
    long address = os_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    range_table_add(&os_own_ranges, (void *)address, size);
    if (size >= HUGE_PAGES_FROM)
        os_avoid_huge_pages((void *)address, size);
    return (void *)address;
}

void os_unmap(void *address, size_t size)
{
    range_table_remove(&os_own_ranges, address, size);
    if (os_is_built_in(address))
        os_call(SYS_mmap, address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    else
        os_call(SYS_munmap, address, size);
}

/* The kernel reads the new mask before it finds that the request makes no sense. */
bool os_is_readable(const void *address)
{
    return address && os_call(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* The process's own id stops serving when its first thread has ended. */
long os_copy_safely(void *copy, uintptr_t address, size_t size)
{
    const struct iovec into = {copy, size}, from = {(void *)address, size};
    return os_call(SYS_process_vm_readv, os_call(SYS_gettid), &into, 1, &from, 1, 0);
}

bool os_may_be_read(const void *start, size_t size)
{
    if (!start || !os_allows(SYS_rt_sigprocmask, -1, start, NULL, sizeof(uint64_t)))
        return start != NULL;
    return os_is_readable(start) &&
           (size == sizeof(uint64_t) || os_is_readable((const char *)start + size - sizeof(uint64_t)));
}

long os_read_file(const char *path, char *text, size_t size)
{
    long descriptor = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (descriptor < 0)
        return descriptor;
    long used = 0, got = 0;
    while ((size_t)used < size - 1 && (got = os_call(SYS_read, descriptor, text + used, size - 1 - used)) > 0)
        used += got;
    os_call(SYS_close, descriptor);
    text[used] = 0;
    return got < 0 ? got : used;
}

/* A stack overflow with SIGSEGV blocked would pass by the target's handler, so it must come before. */
static __attribute__((noinline)) void touch_stack(void)
{
    volatile char reserve[STACK_FOR_SLOW_PATHS];
    reserve[0] = 0;
    (void)reserve[0];
}

uint64_t os_block_signals(void)
{
    touch_stack();
    uint64_t all = UINT64_MAX, previous = UNKNOWN_MASK;
    if (!os_allows(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all))
        return previous;
    /* A trap that is blocked kills. */
    bool is_stepping = cpu_is_stepping();
    if (is_stepping)
        cpu_toggle_stepping();
    os_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    return previous | (is_stepping ? WAS_STEPPING : 0);
}

void os_restore_signals(uint64_t previous)
{
    if (previous == UNKNOWN_MASK)
        return;
    /* Whatever filter another thread has announced meanwhile: signals must not stay blocked. */
    os_enter_kernel(SIG_SETMASK, (long)&previous, 0, sizeof previous, 0, 0, SYS_rt_sigprocmask);
    if (previous & WAS_STEPPING)
        cpu_toggle_stepping();
}

uint64_t os_limit(int resource)
{
    struct rlimit limit = {0, 0};
    os_call(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

uint64_t os_random(void)
{
    uint64_t value = 0;
    if (os_call(SYS_getrandom, &value, sizeof value, GRND_NONBLOCK) == sizeof value)
        return value;
    value = (time_stamp_read() ^ (uintptr_t)&value << 20) * HASH_FACTOR;
    return value ^ value >> 29;
}

bool os_lock_take(struct os_lock *lock)
{
    const void *self = __builtin_thread_pointer();
    if (atomic_load_explicit(&lock->owner, memory_order_relaxed) == self)
        return false;
    uint32_t expected = LOCK_FREE;
    if (!atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD)) {
        /* The wait is bounded because a filter installed meanwhile may forbid the holder to wake us. */
        const struct timespec patience = {.tv_nsec = 50000000};
        while (atomic_exchange(&lock->state, LOCK_AWAITED) != LOCK_FREE)
            os_call(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_AWAITED, &patience);
    }
    atomic_store_explicit(&lock->owner, self, memory_order_relaxed);
    return true;
}

bool os_lock_try(struct os_lock *lock)
{
    uint32_t expected = LOCK_FREE;
    if (!atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
        return false;
    atomic_store_explicit(&lock->owner, __builtin_thread_pointer(), memory_order_relaxed);
    return true;
}

void os_lock_release(struct os_lock *lock)
{
    atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
    if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_AWAITED)
        os_call(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
