#include "recorder/os/seccomp.h"

#include <stdatomic.h>

static struct seccomp_filter *_Atomic filters;
static _Atomic bool everything_forbidden;

void seccomp_publish(struct seccomp_filter *filter, size_t length)
{
    filter->length = filter->full_length = length;
    filter->next = filters;
    while (!atomic_compare_exchange_weak(&filters, &filter->next, filter))
        continue;
}

void seccomp_set_obeyed(struct seccomp_filter *filter, bool is_obeyed)
{
    if (filter)
        filter->length = is_obeyed ? filter->full_length : 0;
}

void seccomp_forbid_everything(void)
{
    everything_forbidden = true;
}

bool seccomp_is_present(void)
{
    for (const struct seccomp_filter *filter = filters; filter; filter = filter->next)
        if (filter->length > 0)
            return true;
    return everything_forbidden;
}

bool seccomp_allows(const struct seccomp_data *call)
{
    for (const struct seccomp_filter *filter = filters; filter; filter = filter->next) {
        size_t length = filter->length;
        if (length > 0 && !bpf_allows(filter->program, length, call))
            return false;
    }
    return !everything_forbidden;
}

const struct seccomp_filter *seccomp_filters(void)
{
    return filters;
}

bool seccomp_forbids_everything(void)
{
    return everything_forbidden;
}
