/* Makes one stack of a thread's native frames and its Python frames, in their true order.
 *
 * Each call from C into Python has a native frame of the evaluation loop, which runs one stretch of the
 * chain. From 3.11 on, a stretch has a structure in that native frame, whose address gives its place. Before
 * that, each Python frame has a native frame of its own. */
#ifndef PRELOAD_SCRIPT_PYTHON_MERGE_H
#define PRELOAD_SCRIPT_PYTHON_MERGE_H

#include "recorder/stacks/stacks.h"

/* Once the interpreter has been recognised. */
void python_merge_start(void);

/* 0 if there is no memory, or no room under a ring. */
uint32_t python_merge(struct buffer *buffer, struct caller caller, const char *thread);

#endif
