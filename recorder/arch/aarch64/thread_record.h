/* glibc's record of a thread, struct pthread. It ends at the thread pointer, which points to the address of
 * the DTV; then come the static thread-locals, and the end of the thread's stack. Its size varies with the
 * version, so "the record" is its last bytes here, with the two words at the thread pointer. */
#ifndef RECORDER_ARCH_AARCH64_THREAD_RECORD_H
#define RECORDER_ARCH_AARCH64_THREAD_RECORD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    THREAD_RECORD_BEFORE = 0x6c0, /* bytes before the thread pointer */
    THREAD_RECORD_WORDS = THREAD_RECORD_BEFORE / 8 + 2,
    THREAD_RECORD_DTV_WORD = 0, /* from the thread pointer */
    THREAD_RECORD_MARK_ALIGNMENT = 16,
    THREAD_RECORD_OWN_MENTIONS = 0,       /* words that always hold its handle */
    THREAD_RECORD_TO_STACK_END = 16 << 20 /* at most */
};

/* What pthread_self gives. */
static inline uintptr_t thread_record_own_handle(void)
{
    return pthread_self();
}

/* Whether these words, read at `address`, are those by which a record is known: the head of an empty
 * list of robust mutexes, which has the distance from a mutex's link back to its futex. */
static inline bool thread_record_is_mark(const uint64_t *words, uint64_t address)
{
    return words[0] == address && words[1] == (uint64_t)-32;
}

/* The thread's id lies `tid_offset` bytes into the record. */
static inline uint64_t thread_record_of_mark(uint64_t mark, int64_t tid_offset)
{
    enum { TID_TO_MARK = 16 };
    return mark - TID_TO_MARK - (uint64_t)tid_offset;
}

static inline uint64_t thread_record_handle(uint64_t record, int64_t tid_offset)
{
    enum { HANDLE_TO_TID = 0xd0 };
    return record + (uint64_t)tid_offset - HANDLE_TO_TID;
}

#endif
