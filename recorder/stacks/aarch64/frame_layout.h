/* Where a frame keeps what leads to its caller. A call leaves the return address in a register, and the
 * function stores it where it likes, usually just above the caller's frame pointer. gcc puts that pair, the
 * frame record, near the bottom of the frame, and clang near the top. */
#ifndef RECORDER_STACKS_AARCH64_FRAME_LAYOUT_H
#define RECORDER_STACKS_AARCH64_FRAME_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#include "recorder/os/os.h"

/* A copy of a hook's frame record, without the signature, and then the caller's stack pointer. It lasts to
 * the end of the block. */
#define HOOK_FRAME()                                                     \
    ((const uintptr_t[]){*(const uintptr_t *)__builtin_frame_address(0), \
                         (uintptr_t)__builtin_return_address(0), CPU_CALLERS_STACK_POINTER()})

static inline uintptr_t hook_frame_stack_pointer(const uintptr_t *hook_frame)
{
    return hook_frame[2];
}

/* The word that holds that. */
static inline uintptr_t hook_frame_stack_pointer_slot(const uintptr_t *hook_frame)
{
    return (uintptr_t)&hook_frame[2];
}

struct unwind_rule {
    uint32_t kind : 3;
    uint32_t role : 2;           /* for frames.c: enum code_role */
    uint32_t is_interpreter : 1; /* likewise */
    uint32_t frame_pointer : 1;  /* the caller's is just below the return address; 0: unchanged */
    int32_t address : 9;         /* the return address's word, from the base, or if negative from the CFA */
    uint32_t offset : 16;        /* in words */
};

/* `base` is the register that the rule's kind names, and `top` the CFA. */
static inline uintptr_t rule_address_slot(struct unwind_rule rule, uintptr_t base, uintptr_t top)
{
    return (rule.address < 0 ? top : base) + (uintptr_t)rule.address * sizeof(uintptr_t);
}

/* Only if rule.frame_pointer is not 0. */
static inline uintptr_t rule_frame_pointer_slot(struct unwind_rule rule, uintptr_t base, uintptr_t top)
{
    return rule_address_slot(rule, base, top) - sizeof(uintptr_t);
}

/* Whether the frame pointer of code with no rules tells where its frame ends. */
enum { FRAME_ENDS_WITH_RECORD = false };

/* Whether this return address leads out of a signal handler by code that has no rules, as in the vDSO of most
 * kernels: mov x8, #SYS_rt_sigreturn; svc #0. */
static inline bool frame_is_bare_signal_return(uintptr_t address)
{
    const uint32_t *code = (const uint32_t *)address;
    return address % sizeof *code == 0 && os_is_readable(code) && code[0] == 0xd2801168 &&
           code[1] == 0xd4000001;
}

#endif
