/* What the library does about descriptors, limits and filters, whether it sees a call by name or through
 * syscall(). */
#ifndef PRELOAD_HOOKS_SANDBOX_SANDBOX_HOOKS_H
#define PRELOAD_HOOKS_SANDBOX_SANDBOX_HOOKS_H

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* The target is about to put a descriptor at this number. */
void descriptor_hooks_vacate(int descriptor);

/* Sets errno to EBADF if the descriptor is the recorder's: for the target it does not exist. */
bool descriptor_hooks_refuse(int descriptor);

/* Calls `close_part` for the parts of a range that lie below and above the recorder's descriptor. */
int descriptor_hooks_close_range(unsigned first, unsigned last, int flags,
                                 int (*close_part)(unsigned, unsigned, int));

/* Before the limit is set. */
void limit_hooks_prepare(pid_t pid, int resource, const struct rlimit *limit);

/* Make the call of prctl or seccomp, with their arguments in order. */
long sandbox_hooks_prctl(const long arguments[5]);
long sandbox_hooks_seccomp(const long arguments[5]);

#endif
