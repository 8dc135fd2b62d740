/* Call stacks as ids in a tree of (caller's stack, frame), where 0 is the empty stack. An id lasts for one
 * process image. Nothing here takes a lock, and all of it works in any hook or handler. */
#ifndef RECORDER_STACKS_STACKS_H
#define RECORDER_STACKS_STACKS_H

#include <stddef.h>
#include <stdint.h>

#include "frame_layout.h"
#include "recorder/base/compiler.h"
#include "recorder/state/observers.h"

/* The code that called a hook, as it will be when the hook returns. */
struct caller {
    const uintptr_t *hook_frame; /* the caller's frame pointer, and above it the return address */
};

/* For use in the hook itself, which must not leave the block, even by a tail call, while this is in use. */
#define CALLER() ((struct caller){HOOK_FRAME()})

static inline uintptr_t caller_address(struct caller caller)
{
    return caller.hook_frame[1];
}

uint32_t stacks_push(uint32_t parent, uint32_t frame);

struct buffer;

/* The whole stack, without the library's own frames. Called between buffer_enter and buffer_leave. Code with
 * no unwind rules, such as a JIT compiler's, is crossed by its frame pointers. */
uint32_t stacks_capture(struct buffer *buffer, struct caller caller);

/* In place of a stack: the caller is an allocator at work on a request that is recorded already. */
#define STACK_OF_ALLOCATOR UINT32_MAX

/* Once added, is asked for the stack of every allocation and mapping. 0 leaves it to the next, and in the end
 * to stacks_capture. There is room for one of each kind of runtime, and adding one again does nothing. */
typedef uint32_t stack_splicer(struct buffer *buffer, struct caller caller);
void stacks_add_splicer(stack_splicer *splicer);

/* A function that waits for a call to return. */
struct unwind_cursor {
    uintptr_t address, stack_pointer, frame_pointer;
};

static inline struct unwind_cursor caller_cursor(struct caller caller)
{
    return (struct unwind_cursor){caller_address(caller), hook_frame_stack_pointer(caller.hook_frame),
                                  caller.hook_frame[0]};
}

enum unwind_result {
    UNWIND_STEPPED,
    UNWIND_END,
    UNWIND_NO_RULE,
    UNWIND_SIGNAL /* stepped to the instruction that a signal interrupted, which is no return address */
};

/* Moves to the caller by the unwind rules alone. Never faults. */
enum unwind_result unwind_step(struct unwind_cursor *cursor);

/* The same. Also gives the word that held the return address, or 0 if it took more than that to find it, and
 * whether the frame was found by its frame pointer, so that its size may vary. */
enum unwind_result unwind_step_and_locate(struct unwind_cursor *cursor, uintptr_t *slot, bool *may_vary);

extern INTERNAL const struct observer stacks_observer;

#endif
