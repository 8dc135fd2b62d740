/* Steps over a frame whose rule is none of the common ones, with libunwind. That is mapped at the first need,
 * privately (private_library.h), and sees the process only through functions that cannot fault. */
#ifndef RECORDER_CAPTURE_UNWIND_FALLBACK_H
#define RECORDER_CAPTURE_UNWIND_FALLBACK_H

#include "recorder/capture/stack_bounds.h"
#include "recorder/capture/stacks.h"

/* The cursor is at a frame of the calling thread. `is_exact` says that its address is no return address, and
 * `*interrupted` the same of the caller's. */
bool unwind_fallback_step(struct stack_window *window, struct unwind_cursor *cursor, bool is_exact,
                          bool *interrupted);

#endif
