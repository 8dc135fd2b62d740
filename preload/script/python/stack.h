/* The stacks of allocations in a process with Python.
 *
 * The native stack is recognised as any other is, and comes without the interpreter's frames. Its id and a
 * hash of the thread's Python frames then name the whole stack, which is put together only the first time. */
#ifndef PRELOAD_SCRIPT_PYTHON_STACK_H
#define PRELOAD_SCRIPT_PYTHON_STACK_H

#include "recorder/stacks/stacks.h"

/* Stack finders for Python's own allocator. The first has the hook's frame as its context. */
uint32_t python_stack_of_allocation(struct buffer *buffer, void *hook_frame);
uint32_t python_stack_of_free(struct buffer *buffer, void *unused);

/* Whether stacks get Python frames, also those of what C code allocates. */
void python_stack_read_frames(bool is_on);

/* Python frees a daemon thread's state while that runs, once it shuts down. Call this before any such free.
 */
void python_stack_await_readers(void);

/* In a forked child. */
void python_stack_forget_readers(void);

#endif
