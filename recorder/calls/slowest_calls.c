/* Built without vector registers, as call_summary.c is. */
#include "recorder/calls/slowest_calls.h"

#include "call_stubs.h"
#include "recorder/calls/function_ids.h"
#include "recorder/state/image.h"
#include "recorder/store/ring/ring.h"
#include "recorder/store/ring/spans.h"
#include "recorder/store/thread.h"

enum { REFUSED_COUNT = 1024, LENGTH_BITS = 39 };

/* The longest call of a function that the ring has refused: its id, and below that its ticks. */
static _Atomic uint64_t refused[REFUSED_COUNT];
static _Atomic bool has_refused;

void slowest_calls_forget(void)
{
    for (size_t index = 0; has_refused && index < REFUSED_COUNT; index++)
        atomic_store_explicit(&refused[index], 0, memory_order_relaxed);
    has_refused = false;
}

static bool was_refused(uint32_t function, uint64_t ticks)
{
    uint64_t word = atomic_load_explicit(&refused[function % REFUSED_COUNT], memory_order_relaxed);
    return word >> LENGTH_BITS == function && ticks <= word % (UINT64_C(1) << LENGTH_BITS);
}

static void note_refusal(uint32_t function, uint64_t ticks)
{
    if (ticks >> LENGTH_BITS == 0)
        refused[function % REFUSED_COUNT] = (uint64_t)function << LENGTH_BITS | ticks;
    has_refused = true;
}

static size_t deepest_lasting(const struct call_stack *stack)
{
    return stack->lasting_count ? stack->lasting[stack->lasting_count - 1] : 0;
}

void slowest_calls_outlast_block(const struct buffer *buffer, struct call_stack *stack)
{
    if (!image_settings.text[SETTING_KEEP_SLOWEST] || buffer_resets(buffer) != ring_resets())
        return;
    size_t depth = deepest_lasting(stack) > stack->uncounted ? deepest_lasting(stack) : stack->uncounted;
    while (++depth <= call_stack_depth(stack) && stack->lasting_count < CALL_MOST_LASTING) {
        const struct call_frame *frame = &stack->frames[depth];
        if (frame->traits & FUNCTION_WATCHED) {
            stack->lasting[stack->lasting_count++] = depth;
            spans_open(buffer->thread_number, frame->ticks, frame->id);
        }
    }
}

static void offer(const struct buffer *buffer, struct call_stack *stack, size_t depth)
{
    const struct call_frame *frame = &stack->frames[depth];
    const struct span_of_time span = {frame->ticks, buffer->ticks, buffer->thread_number};
    uint64_t signals = os_block_signals();
    bool has_lasted = deepest_lasting(stack) == depth;
    stack->lasting_count -= has_lasted;
    if (ring_lock()) {
        if (has_lasted)
            spans_close(span.thread, span.start);
        if (depth > stack->uncounted && buffer_resets(buffer) == ring_resets() &&
            !spans_offer(span, frame->id))
            note_refusal(frame->id, span.end - span.start);
        ring_unlock();
    }
    os_restore_signals(signals);
}

static void offer_top(void *stack)
{
    offer(buffer_of_thread, stack, call_stack_depth(stack));
}

void slowest_calls_end(struct buffer *buffer, struct call_stack *stack)
{
    const struct call_frame *frame = stack->top;
    if (ring_is_on() && buffer->level == 0 &&
        (!was_refused(frame->id, buffer->ticks - frame->ticks) ||
         deepest_lasting(stack) == call_stack_depth(stack) || buffer_resets(buffer) != ring_resets()))
        call_with_vectors_saved(stack, NULL, NULL, offer_top);
}

void slowest_calls_end_thread(struct buffer *buffer, struct call_stack *stack)
{
    while (stack->lasting_count > 0)
        offer(buffer, stack, deepest_lasting(stack));
}
