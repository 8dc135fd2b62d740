/* A thread's event buffer: a shared mapping of the file, appended to without a lock.
 *
 *     struct buffer *buffer = image_records(KIND) ? buffer_enter() : NULL;
 *     if (buffer) {
 *         buffer_commit(buffer, put_varint(buffer->next, value));
 *         buffer_leave(buffer);
 *     }
 *
 * A hook that runs while its thread is inside a buffer, as in a signal handler, gets the next level's buffer.
 * So whatever hangs from a buffer has one user at a time. A handler may also switch to another coroutine, so
 * the levels are left in any order, and much later. Leave in the function that entered, and let no
 * exception pass in between. Readers see nothing of a record until it is committed. The inline paths use no
 * vector register. */
#ifndef RECORDER_BUFFER_BUFFER_H
#define RECORDER_BUFFER_BUFFER_H

#include <stdatomic.h>

#include "recorder/capture/clock.h"
#include "recorder/format/call_records.h"
#include "recorder/format/file.h"
#include "recorder/format/heap_records.h"
#include "recorder/format/records.h"
#include "recorder/os/os.h"

enum {
    BUFFER_ROOM = 256, /* free bytes after buffer_enter */
    BUFFER_MAX_RECORD_SIZE = 4 << 20
};

enum buffer_scratch { SCRATCH_UNWINDER, SCRATCH_HEAP, SCRATCH_SCRIPTS, SCRATCH_COUNT };

struct buffer {
    uintptr_t user; /* the stack pointer of the hook that is inside; 0 if none */
    uint8_t *next;
    uint8_t *limit; /* up to here `next` has BUFFER_ROOM */
    uint8_t *records;
    _Atomic uint64_t *fill;
    const guarded_word *control;
    uint64_t control_seen; /* *control when the block began */
    uint32_t checksum;
    uint8_t level;
    bool time_is_due;    /* the next record needs an exact time; always so above level 0 */
    bool blocks_signals; /* for its present user; `signals` is what to restore */
    uint64_t ticks;      /* the block's time so far */
    uint32_t number;     /* unique in the image, and small: buffers are reused */

    /* The heap recorder's, for deciding when to stamp. Zero for a new thread. */
    uint64_t tick_seen;
    int32_t stamp_credit, until_stamp;

    /* Zeroed at the start of each block. */
    struct call_coder call_coder;
    struct heap_coder heap_coder;

    void *scratch[SCRATCH_COUNT];
    size_t scratch_size[SCRATCH_COUNT];

    struct ring_tally *tally; /* stays when the buffer is reused */

    uint64_t signals;
    uint64_t image_id;
    struct buffer *_Atomic next_in_pool;
    struct storage *storage;
    struct thread *thread; /* NULL for definitions */
    uint32_t thread_number;
    uint64_t block_count;
    uint64_t bytes_sealed;
    uint8_t hasty_blocks;
};

/* Level 0. Never NULL: a thread without one points to a buffer that is always in use. */
extern INTERNAL __thread struct buffer *buffer_of_thread;

struct buffer *buffer_enter_slowly(uintptr_t stack_pointer);
bool buffer_seal_and_reserve(struct buffer *buffer, size_t size);
void *buffer_make_scratch(struct buffer *buffer, enum buffer_scratch which, size_t size);

static inline __attribute__((always_inline)) uintptr_t buffer_stack_pointer(void)
{
    uintptr_t stack_pointer;
    __asm__("mov %%rsp, %0" : "=r"(stack_pointer));
    return stack_pointer;
}

/* Makes `mark` the user if there is none. It is one instruction, as between a test and a store a handler
 * could switch to a coroutine that enters the buffer, and back. No other thread competes, so it has no lock
 * prefix. */
static inline bool buffer_claim(struct buffer *buffer, uintptr_t mark)
{
    uintptr_t nobody = 0;
    bool is_claimed;
    __asm__ volatile("cmpxchg %3, %1"
                     : "=@ccz"(is_claimed), "+m"(buffer->user), "+a"(nobody)
                     : "r"(mark)
                     : "memory");
    return is_claimed;
}

static inline void buffer_release(struct buffer *buffer)
{
    atomic_signal_fence(memory_order_seq_cst);
    buffer->user = 0;
}

void buffer_allow_signals(struct buffer *buffer, bool leaves);

static inline void buffer_leave(struct buffer *buffer)
{
    if (unlikely(buffer->blocks_signals))
        buffer_allow_signals(buffer, true);
    else
        buffer_release(buffer);
}

/* Before staying inside while the target's code runs. A hook at or above `mark` would take the buffer for
 * abandoned, so that must lie in a frame which lasts until buffer_leave. */
static inline void buffer_hold(struct buffer *buffer, const void *mark)
{
    buffer->user = (uintptr_t)mark;
    if (unlikely(buffer->blocks_signals))
        buffer_allow_signals(buffer, false);
}

/* buffer_enter with no call: NULL where that would need one. */
static inline __attribute__((always_inline)) struct buffer *buffer_enter_at_once(void)
{
    struct buffer *buffer = buffer_of_thread;
    if (unlikely(buffer->user) || unlikely(!buffer_claim(buffer, buffer_stack_pointer())))
        return NULL;
    if (likely(buffer->next <= buffer->limit &&
               atomic_load_explicit(buffer->control, memory_order_relaxed) == buffer->control_seen))
        return buffer;
    buffer_release(buffer);
    return NULL;
}

/* This thread's buffer with BUFFER_ROOM bytes free, or NULL: the loss has been noted then. Ask image_records
 * or image_is_on first, which is what notices a fork. */
static inline __attribute__((always_inline)) struct buffer *buffer_enter(void)
{
    struct buffer *buffer = buffer_enter_at_once();
    return likely(buffer) ? buffer : buffer_enter_slowly(buffer_stack_pointer());
}

/* Makes room for `size` more bytes. That may start a new block, which zeroes the coders and moves the time.
 * After false, only leave. */
static inline bool buffer_reserve(struct buffer *buffer, size_t size)
{
    return likely((uintptr_t)buffer->next + size <= (uintptr_t)buffer->limit + BUFFER_ROOM) ||
           buffer_seal_and_reserve(buffer, size);
}

static inline void buffer_publish(struct buffer *buffer, uint8_t *end, uint32_t checksum)
{
    buffer->next = end;
    buffer->checksum = checksum;
    atomic_store_explicit(buffer->fill, (uint64_t)checksum << 32 | (uint64_t)(end - buffer->records),
                          memory_order_release);
}

/* Commits the records from buffer->next up to `end`, all or none. */
static inline void buffer_commit(struct buffer *buffer, uint8_t *end)
{
    buffer_publish(buffer, end, checksum_bytes(buffer->checksum, buffer->next, (size_t)(end - buffer->next)));
}

/* Writes and commits the low `size` bytes of `word`, 1 to 8. Needs 8 bytes of room. */
static inline void buffer_append_short(struct buffer *buffer, uint64_t word, unsigned size)
{
    uint8_t *next = buffer->next;
    __builtin_memcpy(next, &word, sizeof word);
    buffer_publish(buffer, next + size, checksum_short(buffer->checksum, word, size));
}

/* Moves the block's time to `ticks` and returns the step. Time never goes back, so a stamp taken before the
 * block began is late: take stamps while inside the buffer. */
static inline uint64_t buffer_advance_time(struct buffer *buffer, uint64_t ticks)
{
    uint64_t step = ticks > buffer->ticks ? ticks - buffer->ticks : 0;
    buffer->ticks += step;
    return step;
}

/* Commits a time record, of at most 11 bytes. */
static inline void buffer_stamp(struct buffer *buffer, uint64_t ticks)
{
    buffer->time_is_due = buffer->level > 0;
    *buffer->next = TAG_TIME;
    buffer_commit(buffer, put_varint(buffer->next + 1, buffer_advance_time(buffer, ticks)));
}

/* Ends the block and begins the next, from inside the buffer. After false, only leave. */
static inline bool buffer_seal(struct buffer *buffer)
{
    return buffer_seal_and_reserve(buffer, BUFFER_ROOM);
}

/* For a longjmp to `stack_pointer`: frees the buffers of this thread's hooks that it will never return to.
 * `is_callers` tells whether an address is in the frames that lead to this call. */
void buffer_note_jump(uintptr_t stack_pointer, bool (*is_callers)(uintptr_t address));

/* Reserves, writes and commits an extended record whose payload is `head` and then `tail`. */
bool buffer_write_extended(struct buffer *buffer, unsigned kind, const void *head, size_t head_size,
                           const void *tail, size_t tail_size);

/* Memory that stays with this buffer, made at first use; always ask for the same size. It is all zero for a
 * new thread, in a forked child, and after a longjmp out of a hook. NULL on failure:
 * the image has stopped.
 */
static inline void *buffer_scratch(struct buffer *buffer, enum buffer_scratch which, size_t size)
{
    return likely(buffer->scratch[which]) ? buffer->scratch[which] : buffer_make_scratch(buffer, which, size);
}

#endif
