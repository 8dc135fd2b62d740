/* The threads of this image: their numbers, names and buffers. What a thread held is reused once it is gone.
 */
#ifndef RECORDER_BUFFER_THREAD_H
#define RECORDER_BUFFER_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { THREAD_LEVEL_COUNT = 16, THREAD_NAME_SIZE = 16 };

struct thread {
    struct thread *next;
    uint32_t number, tid;
    pthread_t handle;
    bool has_ended; /* its destructors have run; it may not be gone yet */
    char name[THREAD_NAME_SIZE];
    struct buffer *buffers[THREAD_LEVEL_COUNT];
};

/* Makes this thread known, as its first buffer_enter would, so that observers hear of its start and end. Ask
 * image_is_on first. */
bool thread_attach(void);

/* Records the name that a thread has just been given. With NULL, asks the kernel for this thread's. */
void thread_note_name(pthread_t handle, const char *name);

/* Gives this thread's next record an exact time: another process may have run since the last. */
void thread_renew_time(void);

/* This thread's id as the C library knows it, with no system call. */
uint32_t thread_library_id(void);

/* In a forked child. */
void thread_forget_all(void);

#endif
