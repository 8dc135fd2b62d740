/* The threads of this image: their numbers, names and event buffers. What a thread held is reused once it is
 * gone.
 *
 *     struct buffer *buffer = recording_of(KIND) == RECORDING_ON ? buffer_enter() : NULL;
 *     if (buffer) {
 *         buffer_commit(buffer, put_varint(buffer->next, value));
 *         buffer_leave(buffer);
 *     }
 *
 * A hook that runs while its thread is inside a buffer, as in a signal handler, gets the next level's buffer.
 * A handler may also switch to another coroutine, so the levels are left in any order, and much later.
 * Leave in the function that entered, and let no exception pass in between. */
#ifndef RECORDER_STORE_THREAD_H
#define RECORDER_STORE_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "recorder/store/buffer.h"

enum { THREAD_LEVEL_COUNT = 16 };

/* Level 0. Never NULL: a thread without one points to a buffer that is always in use. */
extern INTERNAL __thread struct buffer *buffer_of_thread;

struct buffer *buffer_enter_slowly(uintptr_t stack_pointer);

/* buffer_enter_holding with no call: NULL where that would need one. */
static inline __attribute__((always_inline)) struct buffer *buffer_enter_at_once(void)
{
    struct buffer *buffer = buffer_of_thread;
    if (unlikely(buffer->user) || unlikely(!buffer_claim(buffer, cpu_stack_pointer())))
        return NULL;
    if (likely(buffer->next <= buffer->limit &&
               atomic_load_explicit(buffer->control, memory_order_relaxed) == buffer->control_seen))
        return buffer;
    buffer_release(buffer);
    return NULL;
}

/* buffer_enter for a user who may write nothing, and calls buffer_write_held before it does. */
static inline __attribute__((always_inline)) struct buffer *buffer_enter_holding(void)
{
    struct buffer *buffer = buffer_enter_at_once();
    return likely(buffer) ? buffer : buffer_enter_slowly(cpu_stack_pointer());
}

/* This thread's buffer with BUFFER_RESERVE bytes free, or NULL: the loss has been noted then. Ask
 * recording_of first, which is what notices a fork. */
static inline __attribute__((always_inline)) struct buffer *buffer_enter(void)
{
    struct buffer *buffer = buffer_enter_holding();
    if (buffer)
        buffer_write_held(buffer);
    return buffer;
}

/* For a longjmp to `stack_pointer`: frees the buffers of this thread's hooks that it will never return to.
 * `is_callers` tells whether an address is in the frames that lead to this call. */
void buffer_note_jump(uintptr_t stack_pointer, bool (*is_callers)(uintptr_t address));

/* Makes this thread known, as its first buffer_enter would, so that observers hear of its end. Ask
 * recording_of first. */
bool thread_attach(void);

/* Records the name that a thread has just been given. With NULL, asks the kernel for this thread's. */
void thread_note_name(pthread_t handle, const char *name);

/* Gives this thread's next record an exact time: another process may have run since the last. */
void thread_renew_time(void);

/* This thread's id as the C library knows it, with no system call. */
uint32_t thread_library_id(void);

/* In a forked child. */
void thread_forget_all(void);

/* The same after a detach, once every thread's `self` is NULL and its buffer_of_thread is `no_buffer`. */
void thread_free_all(void);

struct thread_variables {
    const void *self; /* where this thread has it */
    const struct buffer *no_buffer;
};

struct thread_variables thread_variables(void);

#endif
