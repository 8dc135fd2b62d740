/* How to get from a function's frame to its caller's, read from its module's .eh_frame. Only the few shapes
 * that compilers emit are told apart; the rest is left to unwind_registers.h. The CFA is the caller's stack
 * pointer.
 */
#ifndef RECORDER_STACKS_UNWIND_RULE_H
#define RECORDER_STACKS_UNWIND_RULE_H

#include "recorder/modules/modules.h"

enum rule_kind {
    RULE_STACK_POINTER, /* the CFA is the stack pointer + offset */
    RULE_FRAME_POINTER, /* the frame pointer + offset */
    RULE_REALIGNED,     /* stored at the frame pointer + offset; the saved frame pointer is at offset 0 */
    RULE_SIGNAL,        /* the kernel's frame */
    RULE_END,
    RULE_ABSENT,
    RULE_OTHER
};

struct unwind_rule {
    uint32_t kind : 3;
    uint32_t role : 2;           /* for frames.c: enum code_role */
    uint32_t is_interpreter : 1; /* likewise */
    uint32_t frame_pointer : 7;  /* the caller's is so many words below the CFA; 0: unchanged */
    int32_t offset : 19;         /* in words */
};

/* The rule that holds before the instruction at `address`. */
struct unwind_rule unwind_rule_find(const struct loaded_module *module, uintptr_t address);

bool unwind_rule_starts_at(const struct loaded_module *module, uintptr_t address);

#endif
