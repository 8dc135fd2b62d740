/* A buffer: a shared mapping of the file, appended to without a lock. It has one user at a time, who gets it
 * from thread.h for events or from definitions.h. Readers see nothing of a record until it is committed. The
 * inline paths use no vector register. */
#ifndef RECORDER_STORE_BUFFER_H
#define RECORDER_STORE_BUFFER_H

#include <stdatomic.h>

#include "cpu.h"
#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/varint.h"
#include "recorder/format/control_word.h"
#include "recorder/format/file.h"
#include "recorder/format/records.h"
#include "recorder/os/os.h"
#include "recorder/store/file/sealer.h"
#include "recorder/store/storage.h"

enum {
    BUFFER_RESERVE = 256, /* free bytes after buffer_enter */
    BUFFER_MAX_RECORD_SIZE = STORAGE_MAX_RECORD_SIZE,
    BUFFER_STATE_WORDS = 8,
    BUFFER_SHARED_STATE = KIND_ROW_COUNT /* for what the kinds have in common: stacks */
};

struct buffer {
    uintptr_t user; /* the stack pointer of the hook that is inside; 0 if none */
    uint8_t *next;
    uint8_t *limit; /* up to here `next` has BUFFER_RESERVE */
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

    /* Set while a kind holds back records that must come before any other. It has reserved their room. */
    void (*write_held)(struct buffer *buffer);

    /* Each kind's own, by its row in format/kinds.h. Zero at first; the kind's observer keeps it up. */
    uint64_t states[BUFFER_SHARED_STATE + 1][BUFFER_STATE_WORDS];

    uint64_t signals;
    uint64_t image_id;
    struct buffer *_Atomic next_in_pool;
    struct storage *storage;
    uint32_t thread_number, tid; /* 0 for definitions */
    uint64_t block_count;
    uint64_t bytes_sealed;
    struct seal_effort effort;
    bool may_pack_lightly; /* this block's writer would rather save time than disk */
};

/* Defines `name`(buffer), which gives the struct `name` that is kept in that row of the buffer's states. */
#define BUFFER_STATE(name, row)                                                  \
    _Static_assert(sizeof(struct name) <= BUFFER_STATE_WORDS * sizeof(uint64_t), \
                   "keep the rest behind a pointer");                            \
    static inline struct name *name(struct buffer *buffer)                       \
    {                                                                            \
        return (struct name *)buffer->states[row];                               \
    }

/* Block signals before these three. A new buffer has no block yet, and is NULL when the image has had to
 * stop. */
struct buffer *buffer_new(uint8_t level);
/* Gives it to a thread, after sealing what the previous one left in it. False when the image has had to stop.
 */
bool buffer_take(struct buffer *buffer, uint32_t thread_number, uint32_t tid);
void buffer_forget_all(void); /* in a forked child */

/* Once no thread can reach it. NULL is ignored. */
void buffer_free(struct buffer *buffer);

/* Its user was cut off at an unknown point: only what was committed counts. */
void buffer_recover(struct buffer *buffer);

bool buffer_seal_and_reserve(struct buffer *buffer, size_t size);

static inline void buffer_write_held(struct buffer *buffer)
{
    if (unlikely(buffer->write_held))
        buffer->write_held(buffer);
}

/* Makes `mark` the user if there is none. It is one step, as between a test and a store a handler could
 * switch to a coroutine that enters the buffer, and back. */
static inline bool buffer_claim(struct buffer *buffer, uintptr_t mark)
{
    return cpu_claim_in_thread(&buffer->user, mark);
}

/* A buffer of definitions may go to another thread next. */
static inline void buffer_release(struct buffer *buffer)
{
    __atomic_store_n(&buffer->user, 0, __ATOMIC_RELEASE);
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

/* Reserves `size` more bytes. That may start a new block, which the observers hear of, and move the
 * time. After false, only leave. */
static inline bool buffer_reserve(struct buffer *buffer, size_t size)
{
    return likely((uintptr_t)buffer->next + size <= (uintptr_t)buffer->limit + BUFFER_RESERVE) ||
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

/* Writes and commits the low `size` bytes of `word`, 1 to 8. Needs 8 free bytes. */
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
    return buffer_seal_and_reserve(buffer, BUFFER_RESERVE);
}

/* Reserves, writes and commits an extended record whose payload is `head` and then `tail`. */
bool buffer_write_extended(struct buffer *buffer, unsigned kind, const void *head, size_t head_size,
                           const void *tail, size_t tail_size);

static inline uint32_t buffer_resets(const struct buffer *buffer)
{
    return control_resets_of(guarded_value(buffer->control_seen));
}

#endif
