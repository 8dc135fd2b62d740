#include "preload/script/python/stack.h"

#include "preload/script/python/cache.h"
#include "preload/script/python/chain.h"
#include "preload/script/python/merge.h"
#include "recorder/heap/heap_events.h"
#include "recorder/heap/heap_quick.h"
#include "recorder/os/clock.h"
#include "recorder/scripts/script_table.h"
#include "recorder/stacks/stack_memo.h"
#include "recorder/stacks/stack_step.h"
#include "thread_record.h"

enum { PATIENCE_NS = 2000000000, GLIMPSE_MAX = 1024 };

enum { OUTSIDE_INTERPRETER = 1, INSIDE_INTERPRETER };

/* Whole stacks, and for each native one whether it is inside the interpreter. Ids begin anew with each epoch,
 * so that is part of every key. */
static struct id_cache stacks;
static _Atomic bool is_reading;
static _Atomic unsigned reader_count;

_Atomic uint64_t python_stack_of_frees;

/* 0 if no Python runs in that thread. */
static ALWAYS_INLINE uint64_t key_of_chain(const char *thread)
{
    const char *frame = chain_first(thread);
    uint64_t key = frame ? script_epoch * HASH_FACTOR : 0;
    for (size_t depth = 0; frame && depth < CHAIN_MAX; depth++, frame = chain_next(frame))
        key = chain_key_add(key, frame);
    return key;
}

static ALWAYS_INLINE uint32_t stack_in_thread(struct buffer *buffer, struct caller caller, uint32_t native,
                                              const char *thread, uint64_t chain)
{
    if (unlikely(!chain || native == STACK_OF_ALLOCATOR))
        return native;
    uint64_t key = chain + native * HASH_FACTOR;
    uint32_t stack = id_cache_get(&stacks, key);
    return likely(stack) ? stack : id_cache_put(&stacks, key, python_merge(buffer, caller, thread));
}

static bool has_interpreter_frame(struct caller caller)
{
    struct unwind_cursor cursor = caller_cursor(caller);
    struct stack_window window;
    stack_window_open(&window, (uintptr_t)caller.hook_frame);
    struct stack_step step = {0};
    for (size_t count = 0; count < GLIMPSE_MAX; count++) {
        bool has_caller = stack_step_take(&step, &window, &cursor, step.flags & STEP_INTERRUPTED);
        if (step.facts.rule.is_interpreter)
            return true;
        if (!has_caller)
            return step.facts.rule.kind != RULE_END;
    }
    return true;
}

/* A host may lend this thread's state to another, which then changes the chain at any time. So it is not read
 * from a native stack that is known whole and has nothing of the interpreter. */
static bool may_be_in_interpreter(struct caller caller, uint32_t native)
{
    uint64_t key = script_key_add(script_epoch, native);
    uint32_t presence = native ? id_cache_get(&stacks, key) : 0;
    if (!presence)
        presence = id_cache_put(&stacks, key,
                                has_interpreter_frame(caller) ? INSIDE_INTERPRETER : OUTSIDE_INTERPRETER);
    return presence == INSIDE_INTERPRETER;
}

static const char *finalizing_thread(void)
{
    return *(const char *_Atomic *)((char *)python.api.runtime_state + python.layout.finalizing);
}

/* For a thread that may not hold the GIL. */
static __attribute__((noinline)) uint32_t stack_in_own_thread(struct buffer *buffer, struct caller caller,
                                                              uint32_t native)
{
    const char *thread =
        atomic_load_explicit(&is_reading, memory_order_acquire) ? python.api.own_thread() : NULL;
    if (!thread || native == STACK_OF_ALLOCATOR || !may_be_in_interpreter(caller, native))
        return native;
    reader_count++;
    const char *finalizing = finalizing_thread();
    bool is_readable = (!finalizing || finalizing == thread) && chain_can_be_read(thread, false);
    uint32_t stack =
        is_readable ? stack_in_thread(buffer, caller, native, thread, key_of_chain(thread)) : native;
    reader_count--;
    return stack;
}

static __attribute__((noinline)) uint32_t unexpected_stack(struct buffer *buffer, struct caller caller,
                                                           const char *thread, uint64_t chain)
{
    struct memo_sequel *sequel = stack_memo_next_sequel(buffer, caller);
    uint32_t stack = stack_in_thread(buffer, caller, stack_memo_native(buffer, caller), thread, chain);
    if (sequel)
        stack_memo_keep_spliced(buffer, sequel, chain, stack);
    return stack;
}

static ALWAYS_INLINE uint32_t stack_of_allocation(struct buffer *buffer, struct caller caller)
{
    /* In a subinterpreter, this is not the thread's first state. */
    const char *thread =
        atomic_load_explicit(&is_reading, memory_order_acquire) ? python.api.running_thread() : NULL;
    if (unlikely(!thread || python_word_at(thread, python.layout.thread.id) != thread_record_own_handle() ||
                 !chain_can_be_read(thread, true)))
        return stack_in_own_thread(buffer, caller, stacks_capture(buffer, caller));
    /* The chain comes first, so that the processor follows it while it hashes the native stack. */
    uint64_t chain = key_of_chain(thread);
    uint32_t stack = stack_memo_recall_spliced(buffer, caller, chain);
    return likely(stack) ? stack : unexpected_stack(buffer, caller, thread, chain);
}

uint32_t python_stack_of_allocation(struct buffer *buffer, void *hook_frame)
{
    return stack_of_allocation(buffer, (struct caller){hook_frame});
}

void python_stack_record(struct caller caller, const void *block, size_t size)
{
    enum heap_quick_mode mode = heap_quick_mode();
    struct buffer *buffer = likely(block) ? heap_quick_begin_allocation(mode, (uintptr_t)block, size) : NULL;
    if (likely(buffer))
        heap_quick_end_allocation(mode, buffer, stack_of_allocation(buffer, caller), (uintptr_t)block, size);
    else
        heap_allocated_by(python_stack_of_allocation, (void *)caller.hook_frame, block, size);
}

/* Frames are not read at a free: greenlets free memory while their stack is half restored. */
uint32_t python_stack_of_free(struct buffer *buffer, void *unused)
{
    (void)buffer, (void)unused;
    uint32_t stack = python_stack_known_of_free();
    if (likely(stack))
        return stack;
    stack = stacks_push(
        0, script_frame(SCRIPT_FRAME_INTERNAL, script_function_named("Python's memory manager"), 0, 0));
    python_stack_of_frees = (uint64_t)script_epoch << 32 | stack;
    return stack;
}

static uint32_t splice(struct buffer *buffer, struct caller caller)
{
    if (!atomic_load_explicit(&is_reading, memory_order_acquire) || !python.api.own_thread())
        return 0;
    uint32_t native = stacks_capture(buffer, caller);
    uint32_t stack = stack_in_own_thread(buffer, caller, native);
    /* With no Python frames, another runtime may have some. */
    return stack == native ? 0 : stack;
}

void python_stack_read_frames(bool is_on)
{
    is_reading = is_on;
    stacks_add_splicer(splice);
}

/* A reader that a longjmp has cut off never finishes. */
void python_stack_await_readers(void)
{
    if (likely(!finalizing_thread()))
        return;
    atomic_thread_fence(memory_order_seq_cst);
    static _Atomic uint64_t deadline;
    if (reader_count && !deadline)
        deadline = clock_monotonic_ns() + PATIENCE_NS;
    while (reader_count && clock_monotonic_ns() < deadline)
        os_call(SYS_sched_yield);
}

void python_stack_forget_readers(void)
{
    reader_count = 0;
}
