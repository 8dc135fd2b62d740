#include "recorder/os/tick_watch.h"

#include <errno.h>
#include <sys/auxv.h>
#include <time.h>

enum { PAGES_BELOW_VDSO = 8, ATTEMPTS = 3 };

const uint64_t tick_watch_constant;
const volatile uint64_t *_Atomic tick_watch_word = &tick_watch_constant;

static _Atomic bool has_searched;

void tick_watch_abandon(void)
{
    tick_watch_word = &tick_watch_constant;
}

/* The two coarse clocks lie side by side. In a time namespace one has an offset, and nothing is found. */
static const volatile uint64_t *search_page(const volatile uint64_t *page)
{
    struct timespec wall, monotonic;
    if (os_call(SYS_clock_gettime, CLOCK_REALTIME_COARSE, &wall) != 0 ||
        os_call(SYS_clock_gettime, CLOCK_MONOTONIC_COARSE, &monotonic) != 0)
        return NULL;
    for (const volatile uint64_t *word = page; word + 4 <= page + os_page_size() / sizeof *page; word++)
        if (word[0] == (uint64_t)wall.tv_sec && word[1] == (uint64_t)wall.tv_nsec &&
            word[2] == (uint64_t)monotonic.tv_sec && word[3] == (uint64_t)monotonic.tv_nsec)
            return &word[3];
    return NULL;
}

void tick_watch_start(void)
{
    if (has_searched || atomic_exchange(&has_searched, true))
        return;
    int saved_errno = errno;
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    errno = saved_errno;
    for (uintptr_t below = 1; vdso && below <= PAGES_BELOW_VDSO; below++) {
        uintptr_t page = vdso - below * os_page_size();
        for (unsigned attempt = 0; attempt < ATTEMPTS && os_is_readable((const void *)page); attempt++) {
            const volatile uint64_t *word = search_page((const volatile uint64_t *)page);
            if (word) {
                tick_watch_word = word;
                return;
            }
        }
    }
}
