/* Reads /proc/self/statm and smaps without taking, even for a moment, a descriptor that another thread counts
 * on. The files are kept open at high numbers, which the target is free to overwrite. */
#ifndef RECORDER_HEAP_PROC_FILES_H
#define RECORDER_HEAP_PROC_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum proc_file { PROC_STATM, PROC_SMAPS, PROC_FILE_COUNT };

enum statm_field { STATM_MAPPED = 0, STATM_RESIDENT = 1, STATM_DATA = 5 };

/* 0 if it cannot be read. */
uint64_t statm_bytes(enum statm_field field);

/* Hands each line to `take`, without its newline and cut to fit `text`, for as long as that returns true.
 * True if the file was read to its end. */
bool proc_files_read_lines(enum proc_file file, char *text, size_t size,
                           bool (*take)(void *context, const char *line), void *context);

/* Moves the descriptors past this new soft limit, or as high as they go. */
void proc_files_make_way(uint64_t limit);

/* 0 if none is kept. */
int proc_files_descriptor(enum proc_file file);
bool proc_files_have_descriptor(int descriptor);

/* Opens the files. A forked child closes its parent's. */
void proc_files_start(void);

#endif
