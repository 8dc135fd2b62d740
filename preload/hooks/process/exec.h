/* What the exec family and syscall() both do. */
#ifndef PRELOAD_HOOKS_PROCESS_EXEC_H
#define PRELOAD_HOOKS_PROCESS_EXEC_H

#include "preload/hooks/process/child_environment.h"

/* Around an exec. The second is reached only if it fails, and keeps errno. */
void exec_hooks_begin(struct child_environment *child, const char *program, char *const *environment);
void exec_hooks_failed(struct child_environment *child);

#endif
