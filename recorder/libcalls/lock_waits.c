#include "recorder/libcalls/lock_waits.h"

#include "recorder/libcalls/waits.h"
#include "recorder/state/image.h"

_Atomic uint32_t lock_waiters[1 << LOCK_WAITER_BITS];

void lock_wait_begin(const struct lock_use *use, uint32_t holder)
{
    if (!waits_pass_boundary())
        waits_sample(0);
    for (unsigned which = 0; which < 2; which++)
        ++*lock_waiter_counter(use->lock, which);
    libcall_events_lock(LIBCALL_LOCK_WAIT, use, holder);
}

void lock_wait_end(const struct lock_use *use, bool is_taken)
{
    for (unsigned which = 0; which < 2; which++)
        --*lock_waiter_counter(use->lock, which);
    libcall_events_lock(LIBCALL_LOCK_TAKEN, use, !is_taken);
    waits_skip();
}

/* The waiters of a process that has been attached to again live on, and will take themselves off. */
void lock_waits_forget_parent(void)
{
    bool is_forked = image_settings.recorded & RECORDED_LIBCALLS && !image_is_attaching;
    for (size_t index = 0; is_forked && index < 1 << LOCK_WAITER_BITS; index++)
        if (lock_waiters[index])
            lock_waiters[index] = 0;
}
