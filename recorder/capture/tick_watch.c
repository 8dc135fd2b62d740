#include "recorder/capture/tick_watch.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGES_BELOW_VDSO = 8, ATTEMPTS = 3 };

static const uint64_t constant_word;
const volatile uint64_t *_Atomic tick_watch_word = &constant_word;

static _Atomic bool has_searched;

bool tick_watch_works(void)
{
    return tick_watch_word != &constant_word;
}

void tick_watch_abandon(void)
{
    tick_watch_word = &constant_word;
}

/* The two coarse clocks lie side by side. A time namespace has a page of offsets there, and nothing is found.
 */
static const volatile uint64_t *search_page(const volatile uint64_t *page)
{
    struct timespec wall, monotonic;
    if (os_call(SYS_clock_gettime, CLOCK_REALTIME_COARSE, &wall) != 0 ||
        os_call(SYS_clock_gettime, CLOCK_MONOTONIC_COARSE, &monotonic) != 0)
        return NULL;
    for (const volatile uint64_t *word = page; word + 4 <= page + OS_PAGE_SIZE / sizeof *page; word++)
        if (word[0] == (uint64_t)wall.tv_sec && word[1] == (uint64_t)wall.tv_nsec &&
            word[2] == (uint64_t)monotonic.tv_sec && word[3] == (uint64_t)monotonic.tv_nsec)
            return &word[3];
    return NULL;
}

/* Only the kernel's special pages refuse this advice, so no memory that could be unmapped is read. */
static bool is_kernel_page(uintptr_t page)
{
    return os_call(SYS_madvise, page, OS_PAGE_SIZE, MADV_POPULATE_READ) == -EINVAL &&
           os_is_readable((const void *)page);
}

void tick_watch_start(void)
{
    if (has_searched || atomic_exchange(&has_searched, true))
        return;
    int saved_errno = errno;
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    errno = saved_errno;
    for (uintptr_t below = 1; vdso && below <= PAGES_BELOW_VDSO; below++) {
        uintptr_t page = vdso - below * OS_PAGE_SIZE;
        for (unsigned attempt = 0; attempt < ATTEMPTS && is_kernel_page(page); attempt++) {
            const volatile uint64_t *word = search_page((const volatile uint64_t *)page);
            if (word) {
                tick_watch_word = word;
                return;
            }
        }
    }
}
