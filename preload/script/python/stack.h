/* The stacks of allocations in a process with Python.
 *
 * The native stack is recognised as any other is, and comes without the interpreter's frames. Its id and a
 * hash of the thread's Python frames then name the whole stack, which is put together only the first time. */
#ifndef PRELOAD_SCRIPT_PYTHON_STACK_H
#define PRELOAD_SCRIPT_PYTHON_STACK_H

#include "recorder/scripts/script_frames.h"
#include "recorder/stacks/stacks.h"

/* Stack finders for Python's own allocator. The first has the hook's frame as its context. */
uint32_t python_stack_of_allocation(struct buffer *buffer, void *hook_frame);
uint32_t python_stack_of_free(struct buffer *buffer, void *unused);

/* heap_allocated_by with the first of those, compiled as one. */
void python_stack_record(struct caller caller, const void *block, size_t size);

/* With its epoch in the upper half. */
extern INTERNAL _Atomic uint64_t python_stack_of_frees;

/* 0 until python_stack_of_free has been asked in this image. */
static inline uint32_t python_stack_known_of_free(void)
{
    uint64_t stored = atomic_load_explicit(&python_stack_of_frees, memory_order_acquire);
    return likely(stored >> 32 == script_epoch) ? (uint32_t)stored : 0;
}

/* Whether stacks get Python frames, also those of what C code allocates. */
void python_stack_read_frames(bool is_on);

/* Python frees a daemon thread's state while that runs, once it shuts down. Call this before any such free.
 */
void python_stack_await_readers(void);

/* In a forked child. */
void python_stack_forget_readers(void);

#endif
