/* How to get from a function's frame to its caller's, read from its module's .eh_frame. Only the few shapes
 * that compilers emit are told apart; the rest is left to unwind_registers.h. The CFA is the caller's stack
 * pointer.
 */
#ifndef RECORDER_STACKS_UNWIND_RULE_H
#define RECORDER_STACKS_UNWIND_RULE_H

#include "frame_layout.h"
#include "recorder/elf/eh_frame.h"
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

/* The rule that holds before the instruction at `address`. */
struct unwind_rule unwind_rule_find(const struct loaded_module *module, uintptr_t address);

static inline bool unwind_rule_starts_at(const struct loaded_module *module, uintptr_t address)
{
    struct eh_frame_index index = eh_frame_index_of(module);
    size_t count = eh_frame_index_search(&index, address);
    return count && eh_frame_index_function(&index, count - 1) == address;
}

#endif
