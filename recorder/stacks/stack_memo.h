/* Recognises a stack that was walked before, without walking it.
 *
 * A shape is the list of offsets, counted from the hook's frame, that some walk read. If those offsets hold
 * what they held then, the walk would go the same way. So: guess the shape, hash the words at its offsets,
 * and look the hash up. Nothing in that depends on the word before it, so it costs about a cycle a frame. Any
 * guess is safe to read, as long as it ends within the thread's own stack.
 *
 * The hash is a sum of the words times random odd keys: two stacks that differ share it with a chance of
 * 2^-64 times the largest power of two that divides their differences. */
#ifndef RECORDER_STACKS_STACK_MEMO_H
#define RECORDER_STACKS_STACK_MEMO_H

#include <stdatomic.h>

#include "recorder/base/checksum.h"
#include "recorder/stacks/frames.h"
#include "recorder/stacks/stack_bounds.h"
#include "recorder/stacks/stack_state.h"
#include "recorder/stacks/stacks.h"
#include "recorder/store/buffer.h"

enum {
    MEMO_GROUP = 4, /* a shape's offsets come in groups of this many */
    MEMO_OFFSETS_MAX = 256,
    MEMO_FIXED_KEYS = 3,
    MEMO_GUESS_BITS = 12,
    MEMO_ANSWER_BITS = 12,
    MEMO_SHAPE_BITS = 12,
    MEMO_SHAPE_WORDS = 1 << 15,
    MEMO_OVERFLOWS_OF_LARGE_PROGRAM = 4
};

struct memo_shape {
    uint64_t seed;
    uint32_t extent; /* bytes from the hook's frame to the end of the last offset */
    uint32_t offset_count;
    uint16_t offsets[]; /* in words */
};

/* Two, the newer first, as stacks that take turns would otherwise push each other out for ever. */
struct memo_answers {
    uint64_t hashes[2];
    uint32_t stacks[2];
};

/* What came after some stack the last time. */
struct memo_sequel {
    uint64_t hash;
    uint32_t stack;
    uint16_t shape;
    uint16_t next; /* the sequel that was asked for after this one, only to fetch it early */
};

/* Shapes are named by their index in `shapes`, where 0 is one that matches nothing. */
struct stack_memo {
    uint32_t previous_stack;
    uint16_t previous_sequel;
    uint8_t overflows; /* of `shapes`, up to MEMO_OVERFLOWS_OF_LARGE_PROGRAM */
    uint32_t shapes_used;
    _Alignas(16) struct memo_sequel sequels[1 << MEMO_GUESS_BITS];
    uint16_t by_position[1 << MEMO_GUESS_BITS];
    uint16_t by_seed[1 << MEMO_SHAPE_BITS];
    struct memo_answers answers[1 << MEMO_ANSWER_BITS];
    uint64_t shapes[MEMO_SHAPE_WORDS];
};

extern INTERNAL uint64_t stack_memo_keys[MEMO_FIXED_KEYS + MEMO_OFFSETS_MAX];
extern INTERNAL stack_splicer *_Atomic stack_memo_splicer;

static ALWAYS_INLINE uint32_t stack_memo_position(struct caller caller)
{
    return checksum_word((uint32_t)(uintptr_t)caller.hook_frame, caller_address(caller));
}

static inline struct memo_sequel *stack_memo_sequel(struct stack_memo *memo, uint32_t position)
{
    return &memo->sequels[(position ^ memo->previous_stack) % (1 << MEMO_GUESS_BITS)];
}

static ALWAYS_INLINE uint64_t stack_memo_hash(const struct memo_shape *shape, struct caller caller)
{
    const uintptr_t *words = caller.hook_frame;
    const uint64_t *key = stack_memo_keys + MEMO_FIXED_KEYS;
    uint64_t hash = shape->seed + caller_address(caller) * stack_memo_keys[0] +
                    (uintptr_t)words * stack_memo_keys[1] +
                    atomic_load_explicit(&frames_generation, memory_order_relaxed) * stack_memo_keys[2];
    for (const uint16_t *offset = shape->offsets, *end = offset + shape->offset_count; offset < end;
         offset += MEMO_GROUP, key += MEMO_GROUP)
        hash += (words[offset[0]] * key[0] + words[offset[1]] * key[1]) +
                (words[offset[2]] * key[2] + words[offset[3]] * key[3]);
    return hash;
}

static inline struct memo_answers *stack_memo_answers(struct stack_memo *memo, uint64_t hash)
{
    return &memo->answers[hash >> (64 - MEMO_ANSWER_BITS)];
}

static ALWAYS_INLINE bool stack_memo_can_read(const struct memo_shape *shape, struct caller caller)
{
    uintptr_t frame = (uintptr_t)caller.hook_frame;
    return likely(frame >= own_stack.low) && likely(frame + shape->extent <= own_stack.high);
}

/* Whether the stack has the sequel's shape and is known; the sequel then names it. */
static ALWAYS_INLINE bool stack_memo_try(struct stack_memo *memo, struct memo_sequel *sequel,
                                         struct caller caller)
{
    const struct memo_shape *shape = (const struct memo_shape *)&memo->shapes[sequel->shape];
    if (!stack_memo_can_read(shape, caller))
        return false;
    uint64_t hash = stack_memo_hash(shape, caller);
    if (likely(hash == sequel->hash))
        return true;
    const struct memo_answers *answers = stack_memo_answers(memo, hash);
    if (likely(answers->hashes[0] == hash))
        sequel->stack = answers->stacks[0];
    else if (answers->hashes[1] == hash)
        sequel->stack = answers->stacks[1];
    else
        return false;
    sequel->hash = hash;
    return true;
}

/* A large program pushes the memo out of the processor's caches between two allocations. So this fetches the
 * shape that is likely to be needed next, and the sequel after that. A small program would only lose by it.
 */
static ALWAYS_INLINE void stack_memo_look_ahead(struct stack_memo *memo, const struct memo_sequel *sequel)
{
    const struct memo_sequel *next = &memo->sequels[sequel->next];
    memo->sequels[memo->previous_sequel].next = (uint16_t)(sequel - memo->sequels);
    memo->previous_sequel = (uint16_t)(sequel - memo->sequels);
    __builtin_prefetch(&memo->shapes[next->shape]);
    __builtin_prefetch(&memo->shapes[next->shape] + 8);
    __builtin_prefetch(&memo->sequels[next->next]);
}

/* Before the allocator's own work, so that the two cache misses of a recall pass meanwhile. It writes
 * nothing, so the buffer need not be entered. */
static ALWAYS_INLINE void stack_memo_prefetch(struct buffer *buffer, struct caller caller)
{
    struct stack_memo *memo = stack_state(buffer)->memo.memory;
    if (likely(memo))
        __builtin_prefetch(&memo->shapes[stack_memo_sequel(memo, stack_memo_position(caller))->shape]);
}

/* 0 unless the stack has the shape that came after the previous stack the last time. */
static ALWAYS_INLINE uint32_t stack_memo_recall(struct stack_memo *memo, struct caller caller)
{
    struct memo_sequel *sequel = stack_memo_sequel(memo, stack_memo_position(caller));
    if (unlikely(memo->overflows == MEMO_OVERFLOWS_OF_LARGE_PROGRAM))
        stack_memo_look_ahead(memo, sequel);
    return likely(stack_memo_try(memo, sequel, caller)) ? memo->previous_stack = sequel->stack : 0;
}

uint32_t stack_memo_miss(struct buffer *buffer, struct caller caller);

/* stacks_capture, inline. */
static ALWAYS_INLINE uint32_t stack_memo_native(struct buffer *buffer, struct caller caller)
{
    struct stack_memo *memo = stack_state(buffer)->memo.memory;
    uint32_t stack;
    return likely(memo && (stack = stack_memo_recall(memo, caller))) ? stack
                                                                     : stack_memo_miss(buffer, caller);
}

/* The same, after asking the splicer. */
static ALWAYS_INLINE uint32_t stack_memo_capture(struct buffer *buffer, struct caller caller)
{
    stack_splicer *splicer = atomic_load_explicit(&stack_memo_splicer, memory_order_acquire);
    if (unlikely(splicer))
        return splicer(buffer, caller) ?: stacks_capture(buffer, caller);
    return stack_memo_native(buffer, caller);
}

/* A runtime whose own frames have the hash `key` can keep its whole stacks in the sequels, in place of the
 * native ones. Then one comparison recognises both. 0 unless the stack is the one that came the last time. */
static ALWAYS_INLINE uint32_t stack_memo_recall_spliced(struct buffer *buffer, struct caller caller,
                                                        uint64_t key)
{
    struct stack_memo *memo = stack_state(buffer)->memo.memory;
    if (unlikely(!memo))
        return 0;
    const struct memo_sequel *sequel = stack_memo_sequel(memo, stack_memo_position(caller));
    const struct memo_shape *shape = (const struct memo_shape *)&memo->shapes[sequel->shape];
    if (!stack_memo_can_read(shape, caller) || unlikely(stack_memo_hash(shape, caller) + key != sequel->hash))
        return 0;
    return memo->previous_stack = sequel->stack;
}

/* After that has failed: the sequel that the next capture will fill, or NULL. */
static inline struct memo_sequel *stack_memo_next_sequel(struct buffer *buffer, struct caller caller)
{
    struct stack_memo *memo = stack_state(buffer)->memo.memory;
    return memo ? stack_memo_sequel(memo, stack_memo_position(caller)) : NULL;
}

/* After that capture. */
static inline void stack_memo_keep_spliced(struct buffer *buffer, struct memo_sequel *sequel, uint64_t key,
                                           uint32_t stack)
{
    struct stack_memo *memo = stack_state(buffer)->memo.memory;
    sequel->hash += key;
    memo->previous_stack = sequel->stack = stack;
}

void stack_memo_start(void);

#endif
