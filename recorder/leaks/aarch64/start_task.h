/* clone with a stack of its own, which C cannot say. */
#ifndef RECORDER_LEAKS_AARCH64_START_TASK_H
#define RECORDER_LEAKS_AARCH64_START_TASK_H

#include "recorder/base/compiler.h"

/* The task runs function(argument) on the stack that ends at `top`, a multiple of 16, and exits. Returns its
 * id, or minus an errno. Asks no seccomp filter. */
INTERNAL long start_task(long flags, void *top, void (*function)(void *), void *argument);

#endif
