/* Stops the process's other threads, and gives their registers.
 *
 * No signal would do: a thread may block it, and would see its system call fail. So a task that shares our
 * memory stops them with ptrace. It sends no SIGCHLD, and is gone when this returns. A process with one
 * thread needs none. */
#ifndef RECORDER_LEAKS_OTHER_THREADS_H
#define RECORDER_LEAKS_OTHER_THREADS_H

#include "recorder/base/scan/scanner.h"
#include "recorder/leaks/scan_writer.h"

/* May run in that task, and must take no lock. The first thread is the caller's own. */
typedef void stopped_work(void *context, const struct scan_thread *threads, size_t count);

/* Block signals first. */
struct scan_outcome other_threads_stop_for(stopped_work *work, void *context, const struct scan_thread *self);

#endif
