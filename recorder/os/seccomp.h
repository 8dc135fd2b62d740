/* Copies of the seccomp filters that the target has installed. Each system call of the recorder is run
 * through them first, and made only if the kernel would allow it: a filter may answer any other with death.
 */
#ifndef RECORDER_OS_SECCOMP_H
#define RECORDER_OS_SECCOMP_H

#include "recorder/base/bpf.h"

enum { OPTION_DENY_WRITE_EXECUTE = 65 }; /* PR_SET_MDWE, from Linux 6.3 */

struct seccomp_filter {
    struct seccomp_filter *next;
    size_t full_length;
    _Atomic size_t length; /* 0 while it is not obeyed */
    struct sock_filter program[];
};

/* Obeys it from now on. It is never freed. */
void seccomp_publish(struct seccomp_filter *filter, size_t length);

/* The newest; each leads to the one before. */
const struct seccomp_filter *seccomp_filters(void);

/* For a program that is not installed yet, or that the kernel refused. */
void seccomp_set_obeyed(struct seccomp_filter *filter, bool is_obeyed);

void seccomp_forbid_everything(void);
bool seccomp_forbids_everything(void);

bool seccomp_is_present(void);
bool seccomp_allows(const struct seccomp_data *call);

#endif
