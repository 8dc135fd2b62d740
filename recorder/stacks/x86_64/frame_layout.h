/* Where a frame keeps what leads to its caller. The call has pushed the return address, so that ends it. */
#ifndef RECORDER_STACKS_X86_64_FRAME_LAYOUT_H
#define RECORDER_STACKS_X86_64_FRAME_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* A hook's frame: the caller's frame pointer, and above it the return address. */
#define HOOK_FRAME() ((const uintptr_t *)__builtin_frame_address(0))

static inline uintptr_t hook_frame_stack_pointer(const uintptr_t *hook_frame)
{
    return (uintptr_t)&hook_frame[2];
}

/* The word that holds that; 0, as none does. */
static inline uintptr_t hook_frame_stack_pointer_slot(const uintptr_t *hook_frame)
{
    (void)hook_frame;
    return 0;
}

struct unwind_rule {
    uint32_t kind : 3;
    uint32_t role : 2;           /* for frames.c: enum code_role */
    uint32_t is_interpreter : 1; /* likewise */
    uint32_t frame_pointer : 7;  /* the caller's is so many words below the CFA; 0: unchanged */
    int32_t offset : 19;         /* in words */
};

/* `base` is the register that the rule's kind names, and `top` the CFA. */
static inline uintptr_t rule_address_slot(struct unwind_rule rule, uintptr_t base, uintptr_t top)
{
    (void)rule, (void)base;
    return top - sizeof(uintptr_t);
}

/* Only if rule.frame_pointer is not 0. */
static inline uintptr_t rule_frame_pointer_slot(struct unwind_rule rule, uintptr_t base, uintptr_t top)
{
    (void)base;
    return top - rule.frame_pointer * sizeof(uintptr_t);
}

/* Whether the frame pointer of code with no rules tells where its frame ends. */
enum { FRAME_ENDS_WITH_RECORD = true };

/* Whether this return address leads out of a signal handler by code that has no rules. */
static inline bool frame_is_bare_signal_return(uintptr_t address)
{
    (void)address;
    return false;
}

#endif
