/* Reads /proc/self/statm without taking, even for a moment, a descriptor that another thread counts on. The
 * file is kept open at a high number, which the target is free to overwrite. */
#ifndef RECORDER_HEAP_STATM_H
#define RECORDER_HEAP_STATM_H

#include <stdbool.h>
#include <stdint.h>

enum statm_field { STATM_MAPPED = 0, STATM_RESIDENT = 1, STATM_DATA = 5 };

/* 0 if it cannot be read. */
uint64_t statm_bytes(enum statm_field field);

/* Moves the descriptor past this new soft limit, or as high as it goes. */
void statm_make_way(uint64_t limit);

/* 0 if none is kept. */
int statm_descriptor(void);
bool statm_has_descriptor(int descriptor);

/* Opens the file. A forked child closes its parent's. */
void statm_start(void);

#endif
