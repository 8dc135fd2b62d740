/* Which stack memory can be read without a fault. A thread's own stack is checked once, page by page, as it
 * deepens. Any other memory, such as a coroutine's stack, can go at any time and is checked in each walk. */
#ifndef RECORDER_STACKS_STACK_BOUNDS_H
#define RECORDER_STACKS_STACK_BOUNDS_H

#include "recorder/os/os.h"

struct own_stack {
    uintptr_t low, high; /* known to be part of it */
    uintptr_t floor;     /* known to be below it */
};

extern INTERNAL __thread struct own_stack own_stack;

/* One walk's: the words that start within `span` bytes from `low` are readable. */
struct stack_window {
    uintptr_t low, span;
    uintptr_t signal_frame; /* the stack pointer at the latest signal frame of the walk, or 0 */
    bool left_own_stack;
};

/* `stack_pointer` lies in a frame that is in use. */
void stack_window_open(struct stack_window *window, uintptr_t stack_pointer);

bool stack_window_move(struct stack_window *window, uintptr_t address);

static inline bool stack_window_read(struct stack_window *window, uintptr_t address, uintptr_t *value)
{
    if (unlikely(address - window->low >= window->span) && !stack_window_move(window, address))
        return false;
    __builtin_memcpy(value, (const void *)address, sizeof *value);
    return true;
}

/* In the first thread. */
void stack_bounds_start(uintptr_t main_thread_pointer);
/* For code with no unwind rules: whether the frame pointer's register seems to hold one. */
static inline bool stack_may_be_frame(uintptr_t frame_pointer, uintptr_t stack_pointer)
{
    enum { GUESSED_FRAME_MAX = 16 << 20 };
    return frame_pointer % sizeof(uintptr_t) == 0 && frame_pointer - stack_pointer < GUESSED_FRAME_MAX;
}

#endif
