/* When frames and stacks start or are forgotten. */
#include "recorder/os/memory.h"
#include "recorder/stacks/frames.h"
#include "recorder/stacks/stack_memo.h"
#include "recorder/stacks/stack_state.h"
#include "recorder/stacks/stack_tree.h"
#include "recorder/state/observers.h"

static void start(void)
{
    stack_bounds_start((uintptr_t)__builtin_thread_pointer());
    stack_memo_start();
}

static void forget_parent(void)
{
    frames_forget_all();
    stack_tree_forget_all();
}

static void begin_block(struct buffer *buffer)
{
    stack_state(buffer)->run_end = 0;
}

static void forget_walks(struct buffer *buffer)
{
    scratch_clear(&stack_state(buffer)->memo);
    scratch_clear(&stack_state(buffer)->walker);
}

static void release_walks(struct buffer *buffer)
{
    scratch_free(&stack_state(buffer)->memo);
    scratch_free(&stack_state(buffer)->walker);
}

const struct observer stacks_observer = {
    .started = start,
    .forked = forget_parent,
    .module_loaded = frame_cache_forget_strays,
    .module_unloaded = frame_cache_forget_module,
    .block_began = begin_block,
    .buffer_abandoned = forget_walks,
    .buffer_released = release_walks,
};
