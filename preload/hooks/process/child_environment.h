/* The environment for a program that the target starts: the target's own choice, with LD_PRELOAD and the
 * LIBTRACE_* variables that bring the child into this recording, or without this library if it is not to be.
 * All of it works in a vfork child, and uses neither the heap nor much stack. */
#ifndef PRELOAD_HOOKS_PROCESS_CHILD_ENVIRONMENT_H
#define PRELOAD_HOOKS_PROCESS_CHILD_ENVIRONMENT_H

#include <stddef.h>

#include "recorder/format/file.h"

struct child_environment {
    char *const *entries;
    uint32_t launch; /* 0 if the child is not to be logged */
    int descriptor;  /* the recording, where the child cannot open it by name; else -1 */
    struct workspace *workspace;
};

/* Before the target can change its working directory. */
void child_environment_locate_library(void);

/* The target is taking on rules for files that `access` does not know of, as Landlock's. */
void child_environment_note_confinement(void);

/* `program` may be NULL, or a name to be searched for. */
void child_environment_init(struct child_environment *child, const char *program, char *const *given,
                            enum image_origin origin);
void child_environment_deinit(struct child_environment *child);

#endif
