/* New stacks come in runs, each on top of the one before, and get consecutive ids. So only the first of a run
 * needs a hash table: any other is found by looking at the id after its parent's. */
#include "recorder/stacks/stack_tree.h"

#include <errno.h>
#include <stdatomic.h>

#include "recorder/base/varint.h"
#include "recorder/format/stack_records.h"
#include "recorder/os/memory.h"
#include "recorder/stacks/frames.h"
#include "recorder/stacks/stack_state.h"
#include "recorder/stacks/stacks.h"
#include "recorder/stacks/word_map.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"
#include "recorder/store/quota.h"

enum {
    CHUNK_BITS = 16,
    CHUNK_SIZE = 1 << CHUNK_BITS,
    CHUNK_COUNT = (DEFINITION_ID_MAX >> CHUNK_BITS) + 1,
    ID_VARINT_SIZE = 5
};

/* By stack id: the frame of the next stack in its run, or 0. */
static _Atomic uint32_t *_Atomic successors[CHUNK_COUNT];
static struct word_map run_starts;
static _Atomic uint32_t last_id;

static uint64_t key_of(uint32_t parent, uint32_t frame)
{
    return parent * (UINT64_C(1) << 32) + frame;
}

static uint32_t find(uint32_t parent, uint32_t frame)
{
    _Atomic uint32_t *chunk = atomic_load_explicit(&successors[parent >> CHUNK_BITS], memory_order_acquire);
    if (chunk && atomic_load_explicit(&chunk[parent % CHUNK_SIZE], memory_order_acquire) == frame)
        return parent + 1;
    return (uint32_t)word_map_get(&run_starts, key_of(parent, frame));
}

static void set_successor(uint32_t stack, uint32_t frame)
{
    _Atomic uint32_t *chunk = successors[stack >> CHUNK_BITS];
    if (!chunk) {
        _Atomic uint32_t *made = memory_allocate(CHUNK_SIZE * sizeof *made);
        if (!made)
            return;
        if (atomic_compare_exchange_strong(&successors[stack >> CHUNK_BITS], &chunk, made))
            chunk = made;
        else
            memory_free((void *)made, CHUNK_SIZE * sizeof *made);
    }
    atomic_store_explicit(&chunk[stack % CHUNK_SIZE], frame, memory_order_release);
}

static bool write_run(uint32_t id, uint32_t parent, const uint32_t *frames, size_t count)
{
    struct buffer *buffer = definitions_enter(1 + (3 + count) * ID_VARINT_SIZE);
    if (!buffer)
        return false;
    uint8_t *next = buffer->next;
    *next++ = TAG_STACKS;
    next = put_varint(next, zigzag_encode((int64_t)id - stack_state(buffer)->run_end));
    next = put_varint(put_varint(next, id - parent), count);
    for (size_t i = 0; i < count; i++)
        next = put_varint(next, frames[i]);
    stack_state(buffer)->run_end = id + (uint32_t)count;
    buffer_commit(buffer, next);
    buffer_leave(buffer);
    return true;
}

/* Written before it is shared: a kill must not leave another thread's event without its stack. */
static bool add_run(uint32_t parent, uint32_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frames[i] == FRAME_UNDEFINED)
            return false;
    uint32_t id = atomic_fetch_add(&last_id, (uint32_t)count) + 1;
    if (id > DEFINITION_ID_MAX - STACK_RUN_MAX) {
        image_stop(STOP_NO_MEMORY, EOVERFLOW);
        return false;
    }
    /* A walk that a signal handler has interrupted to fork goes on in the child, with its parent's ids. */
    if (parent >= id || !write_run(id, parent, frames, count))
        return false;
    for (size_t i = 1; i < count; i++)
        set_successor(id + (uint32_t)i - 1, frames[i]);
    word_map_put(&run_starts, key_of(parent, frames[0]), id);
    for (size_t i = 0; i < count; i++)
        frames[i] = id + (uint32_t)i;
    return true;
}

/* Replaces frames by their stacks for as long as those exist, and returns how many. */
static inline size_t follow(uint32_t *parent, uint32_t *frames, size_t count)
{
    size_t known = 0;
    for (uint32_t stack; known < count && (stack = find(*parent, frames[known]));)
        frames[known++] = *parent = stack;
    return known;
}

void stack_tree_extend(uint32_t parent, uint32_t *frames, size_t count)
{
    size_t known = 0;
    if (likely(parent != STACK_REFUSED)) {
        known = follow(&parent, frames, count);
        if (known == count || (quota_allows_stacks() && add_run(parent, frames + known, count - known)))
            return;
    }
    while (known < count)
        frames[known++] = STACK_REFUSED;
}

uint32_t stack_tree_shorten(const uint32_t *innermost, size_t count)
{
    size_t usable = 0;
    while (usable < count && innermost[usable] != FRAME_UNDEFINED)
        usable++;
    for (size_t depth = usable; depth > 0; depth = quota_next_depth(depth)) {
        uint32_t frames[QUOTA_SHORT_STACK_MAX], parent = 0;
        for (size_t i = 0; i < depth; i++)
            frames[i] = innermost[depth - 1 - i];
        size_t known = follow(&parent, frames, depth);
        if (known == depth ||
            (quota_take_short_stack(depth) && add_run(parent, frames + known, depth - known))) {
            quota_note_short_stack();
            return frames[depth - 1];
        }
    }
    quota_note_unknown_stack();
    return 0;
}

/* Under a ring, each stack made here has its top filed under frame 0. A short stack can so keep its caller:
 * a script's built-in function says little without the line that called it. */
static __attribute__((noinline)) uint32_t push_new(uint32_t parent, uint32_t frame)
{
    uint32_t stack = frame;
    stack_tree_extend(parent, &stack, 1);
    if (stack == STACK_REFUSED && !parent)
        return 0;
    if (stack == STACK_REFUSED) {
        uint32_t innermost[] = {frame, (uint32_t)word_map_get(&run_starts, key_of(parent, 0))};
        stack = stack_tree_shorten(innermost, innermost[1] ? 2 : 1);
    }
    if (quota_is_limited() && stack && !word_map_get(&run_starts, key_of(stack, 0)))
        word_map_put(&run_starts, key_of(stack, 0), frame);
    return stack;
}

uint32_t stacks_push(uint32_t parent, uint32_t frame)
{
    return !frame ? parent : find(parent, frame) ?: push_new(parent, frame);
}

void stack_tree_forget_all(void)
{
    for (size_t i = 0; i <= last_id >> CHUNK_BITS && i < CHUNK_COUNT; i++)
        memory_clear_pages((void *)successors[i], CHUNK_SIZE * sizeof(uint32_t));
    word_map_clear(&run_starts);
    last_id = 0;
}
