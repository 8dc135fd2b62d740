/* glibc's record of a thread, struct pthread. It starts at the thread pointer, and ends the thread's stack.
 */
#ifndef RECORDER_ARCH_X86_64_THREAD_RECORD_H
#define RECORDER_ARCH_X86_64_THREAD_RECORD_H

#include <stdbool.h>
#include <stdint.h>

enum {
    THREAD_RECORD_WORDS = 2048 / 8, /* no version has had a smaller one */
    THREAD_RECORD_BEFORE = 0,       /* bytes of those that lie before the thread pointer */
    THREAD_RECORD_DTV_WORD = 1,     /* from the thread pointer */
    THREAD_RECORD_MARK_ALIGNMENT = 64,
    THREAD_RECORD_OWN_MENTIONS = 2,   /* words that always hold its handle */
    THREAD_RECORD_TO_STACK_END = 8192 /* at most */
};

/* What pthread_self gives. */
static inline uintptr_t thread_record_own_handle(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* Whether these three words, read at `address`, are those by which a record is known. */
static inline bool thread_record_is_mark(const uint64_t *words, uint64_t address)
{
    return words[0] == address && words[2] == address;
}

/* The thread's id lies `tid_offset` bytes into the record. */
static inline uint64_t thread_record_of_mark(uint64_t mark, int64_t tid_offset)
{
    (void)tid_offset;
    return mark;
}

static inline uint64_t thread_record_handle(uint64_t record, int64_t tid_offset)
{
    (void)tid_offset;
    return record;
}

#endif
