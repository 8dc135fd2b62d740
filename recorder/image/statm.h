/* Reads /proc/self/statm without taking, even for a moment, a descriptor that another thread counts on. The
 * file is kept open at a high number, which the target is free to overwrite. */
#ifndef RECORDER_IMAGE_STATM_H
#define RECORDER_IMAGE_STATM_H

#include <stdbool.h>
#include <stddef.h>

/* Like os_read_file. */
long statm_read(char *text, size_t size);

/* 0 if none is kept. */
int statm_descriptor(void);
bool statm_has_descriptor(int descriptor);

#endif
