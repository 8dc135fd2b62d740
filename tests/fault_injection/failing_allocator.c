/* Linked into a copy of the library with --wrap, to fail the recorder's own allocations and mappings.
 *
 * They are numbered from 1, through the whole process tree, in the file of 8 bytes that FAIL_COUNTER names.
 * Those from FAIL_FIRST to FAIL_LAST fail. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "recorder/os/environment.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(memory_allocate);
WRAPPED(memory_map_pages);
WRAPPED(memory_copy_text);
WRAPPED(os_map_from_system);
WRAPPED(os_system_call);

static _Atomic uint64_t *counter;
static uint64_t first, last;

static uint64_t number_in(const char *variable)
{
    uint64_t number = 0;
    for (const char *digit = environment_find(environment_variables(), variable); *digit; digit++)
        number = 10 * number + (uint64_t)(*digit - '0');
    return number;
}

/* The first allocation comes before the C library is ready, and before there are threads. */
static void start(void)
{
    const char *path = environment_find(environment_variables(), "FAIL_COUNTER");
    long file = os_enter_kernel(AT_FDCWD, (long)path, O_RDWR, 0, 0, 0, SYS_openat);
    counter = (_Atomic uint64_t *)os_enter_kernel(0, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED,
                                                  file, 0, SYS_mmap);
    os_enter_kernel(file, 0, 0, 0, 0, 0, SYS_close);
    first = number_in("FAIL_FIRST");
    last = number_in("FAIL_LAST");
}

/* To see which allocation a number stands for, break here in a debugger. */
static __attribute__((noinline)) bool fail(void)
{
    __asm__ volatile("");
    return true;
}

/* Probing a Lua runtime allocates thousands of times from one call, so past some point they share numbers. */
static bool takes_number(const void *call)
{
    enum { SLOTS = 1 << 16, OWN_NUMBERS = 64, SHARING = 64 };
    static uint32_t counts[SLOTS];
    uint32_t count = ++counts[((uintptr_t)call - (uintptr_t)start) % SLOTS];
    return count <= OWN_NUMBERS || count % SHARING == 0;
}

static bool call_fails(const void *call)
{
    if (!counter)
        start();
    if (!takes_number(call))
        return *counter >= first && *counter < last && fail();
    uint64_t number = ++*counter;
    return number >= first && number <= last && fail();
}

#define FAILS() call_fails(__builtin_return_address(0))

void *__wrap_memory_allocate(size_t size)
{
    return FAILS() ? NULL : __real_memory_allocate(size);
}

void *__wrap_memory_map_pages(size_t size)
{
    return FAILS() ? NULL : __real_memory_map_pages(size);
}

char *__wrap_memory_copy_text(const char *text)
{
    return FAILS() ? NULL : __real_memory_copy_text(text);
}

void *__wrap_os_map_from_system(size_t size)
{
    return FAILS() ? NULL : __real_os_map_from_system(size);
}

long __wrap_os_system_call(long a, long b, long c, long d, long e, long f, long number)
{
    bool allocates = number == SYS_mmap || number == SYS_mremap;
    return allocates && FAILS() ? -ENOMEM : __real_os_system_call(a, b, c, d, e, f, number);
}
