/* Call stacks as ids in a tree of (caller's stack, frame), where 0 is the empty stack. An id lasts for one
 * process image. Nothing here takes a lock, and all of it works in any hook or handler. */
#ifndef RECORDER_CAPTURE_STACKS_H
#define RECORDER_CAPTURE_STACKS_H

#include <stddef.h>
#include <stdint.h>

/* The code that called a hook, as it will be when the hook returns. */
struct caller {
    const uintptr_t *hook_frame; /* the caller's frame pointer, and above it the return address */
};

/* For use in the hook itself, which must not have returned, or left by a tail call, while this is in use. */
#define CALLER() ((struct caller){__builtin_frame_address(0)})

static inline uintptr_t caller_address(struct caller caller)
{
    return caller.hook_frame[1];
}

uint32_t stacks_push(uint32_t parent, uint32_t frame);

/* Pushes frames in order, outermost first: cheaper than one at a time, in time and on disk. */
uint32_t stacks_push_all(uint32_t parent, const uint32_t *frames, size_t count);

struct walked_frame {
    uintptr_t address;       /* a return address, or the instruction that a signal interrupted */
    uintptr_t stack_pointer; /* this function's, while it waits: its locals lie from here up to the next's */
    uintptr_t frame_pointer; /* likewise */
    uint32_t frame;
    uint32_t stack; /* this frame on top of all its callers */
};

/* Outermost first, without the library's own frames. Valid until this thread's next walk at this level. */
struct walk {
    const struct walked_frame *frames;
    size_t count;
};

struct buffer;

/* Both are called between buffer_enter and buffer_leave. Code with no unwind rules, such as a JIT
 * compiler's, is crossed by its frame pointers, and its frames have absolute addresses. */
struct walk stacks_walk(struct buffer *buffer, struct caller caller);
uint32_t stacks_capture(struct buffer *buffer, struct caller caller);

/* Once set, decides the stack of every allocation and mapping from its native walk. */
typedef uint32_t stack_splicer(struct buffer *buffer, struct walk walk);
void stacks_set_splicer(stack_splicer *splicer);

#endif
