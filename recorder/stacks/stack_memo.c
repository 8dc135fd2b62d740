#include "recorder/stacks/stack_memo.h"

#include <string.h>

#include "recorder/base/random.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/stacks/stack_state.h"
#include "recorder/stacks/stack_walk.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"

enum {
    SPLICER_MAX = 4,
    WALKS_BEFORE_MEMO = 2000,
    PREFETCHED_RULES = 16,
    HEADER_WORDS = sizeof(struct memo_shape) / sizeof(uint64_t),
    SHAPE_WORDS_MAX = HEADER_WORDS + MEMO_OFFSETS_MAX / MEMO_GROUP
};

uint64_t stack_memo_keys[MEMO_FIXED_KEYS + MEMO_OFFSETS_MAX];
stack_splicer *_Atomic stack_memo_splicer;

static stack_splicer *_Atomic splicers[SPLICER_MAX];
static __thread uint32_t walk_count;

static uint32_t ask_each_splicer(struct buffer *buffer, struct caller caller)
{
    uint32_t stack = 0;
    for (size_t i = 0; !stack && i < SPLICER_MAX && splicers[i]; i++)
        stack = splicers[i](buffer, caller);
    return stack;
}

void stacks_add_splicer(stack_splicer *splicer)
{
    for (size_t i = 0; i < SPLICER_MAX && splicers[i] != splicer; i++) {
        if (atomic_compare_exchange_strong(&splicers[i], &(stack_splicer *){NULL}, splicer)) {
            stack_memo_splicer = splicers[1] ? ask_each_splicer : splicer;
            return;
        }
    }
}

static struct memo_shape *shape_at(struct stack_memo *memo, size_t index)
{
    return (struct memo_shape *)&memo->shapes[index];
}

/* Answers stay: a shape that is made again has the same seed. */
static void drop_shapes(struct stack_memo *memo)
{
    memset(memo->sequels, 0, sizeof memo->sequels);
    memset(memo->by_position, 0, sizeof memo->by_position);
    memset(memo->by_seed, 0, sizeof memo->by_seed);
    memo->shapes_used = HEADER_WORDS;
    memo->overflows += memo->overflows < MEMO_OVERFLOWS_OF_LARGE_PROGRAM;
}

/* Spare offsets name the return address, which is part of every hash anyway. */
static bool draw_shape(struct memo_shape *shape, struct walk_result walk, struct caller caller)
{
    size_t farthest = 1, count = round_up(walk.check_count, MEMO_GROUP);
    uint64_t seed = 0;
    for (size_t i = 0; i < count; i++) {
        size_t offset = i < walk.check_count ? (size_t)(walk.checks[i].slot - caller.hook_frame) : 1;
        farthest = offset > farthest ? offset : farthest;
        seed += offset * stack_memo_keys[i];
        shape->offsets[i] = (uint16_t)offset;
    }
    shape->seed = (seed ^ seed >> 32) * stack_memo_keys[0];
    shape->extent = (uint32_t)((farthest + 1) * sizeof(uintptr_t));
    shape->offset_count = (uint32_t)count;
    return farthest <= UINT16_MAX;
}

static struct memo_sequel remember(struct stack_memo *memo, struct walk_result walk, struct caller caller)
{
    if (!walk.checks || walk.check_count > MEMO_OFFSETS_MAX)
        return (struct memo_sequel){.stack = walk.stack};
    if (!memo->shapes_used)
        memo->shapes_used = HEADER_WORDS;
    if (memo->shapes_used + SHAPE_WORDS_MAX > MEMO_SHAPE_WORDS)
        drop_shapes(memo);
    struct memo_shape *shape = shape_at(memo, memo->shapes_used);
    if (!draw_shape(shape, walk, caller))
        return (struct memo_sequel){.stack = walk.stack};
    uint64_t hash = stack_memo_hash(shape, caller);
    struct memo_answers *answers = stack_memo_answers(memo, hash);
    *answers = (struct memo_answers){{hash, answers->hashes[0]}, {walk.stack, answers->stacks[0]}};

    uint16_t *known = &memo->by_seed[shape->seed >> (64 - MEMO_SHAPE_BITS)];
    if (!*known || shape_at(memo, *known)->seed != shape->seed) {
        *known = (uint16_t)memo->shapes_used;
        memo->shapes_used += HEADER_WORDS + shape->offset_count / MEMO_GROUP;
    }
    return (struct memo_sequel){.hash = hash, .stack = walk.stack, .shape = *known};
}

/* A walk waits for each frame's rule before it can ask for the next. A shape that failed is often right about
 * where the innermost return addresses are, so their rules can be fetched all at once. */
static void prefetch_rules(const struct memo_shape *shape, struct caller caller)
{
    if (!stack_memo_can_read(shape, caller))
        return;
    size_t count = shape->offset_count;
    for (size_t i = count; i > 0 && count - i < PREFETCHED_RULES; i--)
        word_map_prefetch(&frame_cache, caller.hook_frame[shape->offsets[i - 1]]);
}

static uint32_t guess_or_walk(struct stack_memo *memo, struct buffer *buffer, struct caller caller)
{
    uint32_t position = stack_memo_position(caller);
    struct memo_sequel *sequel = stack_memo_sequel(memo, position);
    uint16_t *recent = &memo->by_position[position % (1 << MEMO_GUESS_BITS)];
    struct memo_sequel guess = {.shape = *recent};
    if (!guess.shape || guess.shape == sequel->shape || !stack_memo_try(memo, &guess, caller)) {
        prefetch_rules(shape_at(memo, guess.shape), caller);
        guess = remember(memo, stack_walk(buffer, caller), caller);
    }
    guess.next = sequel->next;
    *sequel = guess;
    *recent = guess.shape;
    return memo->previous_stack = guess.stack;
}

/* The walk has gone on in the child, and may have put its parent's ids in the child's tables. */
static __attribute__((noinline, cold)) void note_forked_walk(void)
{
    problem_note(true,
                 "a signal handler forked it while a stack was being read, so some stacks may be wrong");
}

/* A thread that allocates little gets no memo. */
uint32_t stack_memo_miss(struct buffer *buffer, struct caller caller)
{
    struct stack_memo *memo = stack_state(buffer)->memo.memory;
    if (!memo && buffer->level == 0 && ++walk_count % WALKS_BEFORE_MEMO == 0 && !memory_is_short())
        memo = scratch_get(&stack_state(buffer)->memo, sizeof *memo);
    uint32_t stack = memo ? guess_or_walk(memo, buffer, caller) : stack_walk(buffer, caller).stack;
    if (unlikely(buffer->image_id != image_id()))
        note_forked_walk();
    return stack;
}

uint32_t stacks_capture(struct buffer *buffer, struct caller caller)
{
    return stack_memo_native(buffer, caller);
}

void stack_memo_start(void)
{
    uint64_t state = os_random();
    for (size_t i = 0; i < sizeof stack_memo_keys / sizeof *stack_memo_keys; i++)
        stack_memo_keys[i] = random_next(&state) | 1;
}
