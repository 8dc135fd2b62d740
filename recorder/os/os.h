/* The recorder's only way to the kernel. Calls are raw: they leave errno alone, are no cancellation points
 * and reach no hook. A call that the target's own seccomp filter would not allow is not made, and gives
 * -EPERM. */
#ifndef RECORDER_OS_OS_H
#define RECORDER_OS_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "cpu.h"
#include "recorder/base/compiler.h"
#include "recorder/os/range_table.h"

extern INTERNAL _Atomic size_t os_known_page_size;
size_t os_read_page_size(void);

static inline size_t os_page_size(void)
{
    size_t size = atomic_load_explicit(&os_known_page_size, memory_order_relaxed);
    return likely(size) ? size : os_read_page_size();
}

static inline uintptr_t os_page_of(uintptr_t address)
{
    return address & -os_page_size();
}

/* os_call(SYS_openat, AT_FDCWD, path, O_RDONLY) gives the result, or minus the error number. */
#define os_call(...) OS_PADDED(os_system_call, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* Whether os_call would make that call. */
#define os_allows(...) OS_PADDED(os_would_allow, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define OS_PADDED(function, number, a, b, c, d, e, f, ...) \
    function((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), number)
long os_system_call(long a, long b, long c, long d, long e, long f, long number);
bool os_would_allow(long a, long b, long c, long d, long e, long f, long number);

/* Asks no filter: for a call that the target itself has asked for. */
long os_enter_kernel(long a, long b, long c, long d, long e, long f, long number);

/* Zeroed private pages, which cost nothing until touched; NULL if the system gives none. */
void *os_map_from_system(size_t size);
void os_unmap(void *address, size_t size);

/* What those two have mapped, which a scan for leaks leaves out. Whoever moves such pages keeps this true. */
extern INTERNAL struct range_table os_own_ranges;

/* Address space that the target sees from its start, and so allows for when it limits itself. It is part of
 * the library, so os_unmap leaves no hole in it: a plugin loaded there would pass for the library's own code.
 */
enum { OS_BUILT_IN_SIZE = 3 << 20 };
extern INTERNAL char os_built_in_pages[OS_BUILT_IN_SIZE];

static inline bool os_is_built_in(const void *address)
{
    return (uintptr_t)address - (uintptr_t)os_built_in_pages < OS_BUILT_IN_SIZE;
}

/* For memory that is touched here and there: each touch could otherwise cost 2 MiB. os_map_from_system does
 * it itself. */
void os_avoid_huge_pages(void *address, size_t size);

/* Whether the 8 bytes at `address` can be read. One system call. */
bool os_is_readable(const void *address);

/* Copies this process's memory up to the first page that cannot be read, whatever other threads unmap.
 * Returns the number of bytes, or minus the error. */
long os_copy_safely(void *copy, uintptr_t address, size_t size);

/* For an argument of the target's, of 8 bytes or more: false if the kernel would call it a bad address. */
bool os_may_be_read(const void *start, size_t size);

/* Reads up to size - 1 bytes of a small file and ends them with a 0. Returns their number, or minus the
 * error. */
long os_read_file(const char *path, char *text, size_t size);

/* Between these two no handler runs in this thread, so nothing can re-enter or longjmp out. They nest. */
uint64_t os_block_signals(void);
void os_restore_signals(uint64_t previous);

/* Runs function(argument) on the stack that ends at `top`, a multiple of 16. Block signals first. */
void os_call_on_stack(void (*function)(void *), void *argument, void *top);

/* The soft limit; 0 if it cannot be read. */
uint64_t os_limit(int resource);

uint64_t os_random(void);

/* For slow paths, with signals blocked. Zero is unlocked; a forked child must zero the locks that it uses. */
struct os_lock {
    _Atomic uint32_t state;
    const void *_Atomic owner;
};

/* False if this thread holds it already. */
bool os_lock_take(struct os_lock *lock);
bool os_lock_try(struct os_lock *lock);
void os_lock_release(struct os_lock *lock);

#endif
