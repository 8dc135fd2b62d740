/* What /proc says of another process. Every function also takes a thread's id, which matters once the main
 * thread has ended: the process's own files are empty from then on. */
#ifndef DECODER_PTRACE_PROC_FILES_H
#define DECODER_PTRACE_PROC_FILES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "decoder/base/error.h"
#include "recorder/base/maps_line.h"

/* Of /proc/PID/NAME, to be freed. Empty if it cannot be read. */
char *proc_file_text(pid_t pid, const char *name);

/* The first number after "<field>:" in the status file, or `otherwise`. */
long proc_status_number(pid_t pid, const char *field, long otherwise);

/* The signals that are pending for the thread or its process and have a handler; bit 0 is signal 1. */
uint64_t proc_signals_for_handlers(pid_t tid);

/* The id that the process has in its own PID namespace, or 0. */
pid_t proc_innermost_pid(pid_t pid);

/* It is gone, or a zombie. */
bool proc_has_ended(pid_t pid);

/* Of pid_t. Empty if the process is gone. */
GArray *proc_threads(pid_t pid);

/* Of pid_t. */
GArray *proc_processes(void);

/* Its letter, such as R, S or T; 0 if it is gone. */
char proc_state(pid_t pid);

/* Of struct maps_line, by address. Empty if they cannot be read. */
GArray *proc_mappings(pid_t pid);

/* Copy as much as the process itself could, up to the first page that it could not, and return how much. */
size_t proc_read_some(pid_t pid, uint64_t address, void *bytes, size_t size);
bool proc_read(pid_t pid, uint64_t address, void *bytes, size_t size);
bool proc_write(pid_t pid, uint64_t address, const void *bytes, size_t size);

/* Its memory as a file, through which code can be written too. -1 on failure. */
int proc_open_memory(pid_t pid, struct error *error);

/* NULL if no mapping holds the address. */
const struct maps_line *proc_mapping_at(const GArray *mappings, uint64_t address);

#endif
