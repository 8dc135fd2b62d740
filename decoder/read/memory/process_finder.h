/* Finds a recorded process in /proc. Its pid alone proves nothing: pids are reused, and mean another process
 * in another namespace or on another machine. The proof is that the process has its recording's file mapped.
 */
#ifndef DECODER_READ_MEMORY_PROCESS_FINDER_H
#define DECODER_READ_MEMORY_PROCESS_FINDER_H

#include <sys/types.h>

#include "decoder/read/recording.h"

/* All zero at the start. */
struct process_finder {
    GArray *nested; /* the processes of other pid namespaces, once they were needed */
};

struct found_process {
    int directory; /* of /proc/PID, which never comes to mean another process; the caller closes it */
    uint32_t pid;  /* in the reader's namespace */
};

/* NULL, or why it was not found: a clause such as "it has just ended". */
const char *process_finder_find(struct process_finder *finder, const struct process *process,
                                struct found_process *found);
void process_finder_deinit(struct process_finder *finder);

/* The same for one process, by the file that it writes. 0 if it was not found. A process that we may not look
 * into gives its likely pid as well as a reason. */
pid_t process_finder_find_pid(uint32_t recorded_pid, const char *file, const char **reason);

/* A whole file of that directory, with a 0 after it. NULL, with errno set, if it cannot be read. */
GString *process_read_file(int directory, const char *name);

#endif
