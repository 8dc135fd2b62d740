/* The code that the rewriter adds to a copy. Each piece stands before the original instruction at `offset`.
 */
#ifndef PRELOAD_REWRITE_COPY_PROBES_H
#define PRELOAD_REWRITE_COPY_PROBES_H

#include "preload/rewrite/instructions/assembler.h"
#include "recorder/calls/value_choice.h"

enum {
    ENTRY_CHECK_SIZE = 22,
    ENTRY_CHECK_FULL_SIZE = 30, /* with its slow path, which comes first */
    FORK_CHECK_SIZE = 34,
    PROBE_COUNT_SIZE = 9,
    PROBE_COUNT_SAVING_SIZE = 35,
    PROBE_HOOK_SIZE = 15,
    PROBE_STUB_CALL_SIZE = 6
};

/* The library may be out of a copy's reach, so each copy starts with these addresses. */
enum probe_stub {
    STUB_ATTACH,
    STUB_ENTER,
    STUB_EXIT,
    STUB_RESUME,
    STUB_ARGUMENTS,
    STUB_RESULT,
    STUB_ARGUMENTS_WITH_STRINGS,
    STUB_RESULT_WITH_STRINGS,
    STUB_LIBRARY_BEGINS,
    STUB_LIBRARY_ENDS,
    STUB_FUNCTION_ENDS,
    STUB_OPEN_CALL,
    STUB_TAIL_CALL,
    STUB_ONWARD_TAIL_CALL,
    STUB_RETURNED,
    STUB_RETURNING,
    STUB_COUNT
};

void probe_stub_table(struct assembler *assembler, bool exits_keep_flags);

/* With `pushed` bytes on the stack. */
void probe_call_stub(struct assembler *assembler, uint32_t offset, unsigned pushed, enum probe_stub stub);

/* Gives a new thread or process its own counters. Changes the flags. */
void probe_entry_check(struct assembler *assembler, uint32_t offset);

/* How far before a function's entry in the copy the original's patch leads. give_back.c needs the two apart.
 */
static inline uint8_t probe_outer_entry_size(bool counts)
{
    return counts ? ENTRY_CHECK_SIZE : SHORT_JUMP_SIZE;
}

/* One nop, of the size of a short or a long jump, which may later replace it. */
void probe_jump_slot(struct assembler *assembler, uint32_t offset, size_t size);

/* After a system call, which may have been a fork. Changes only rcx, as the system call did. */
void probe_fork_check(struct assembler *assembler, uint32_t offset);

/* `counter` is an offset from gs. Changes the flags other than the carry. */
void probe_count(struct assembler *assembler, uint32_t offset, uint32_t counter);

/* The same, where the caller has said how the code stands. */
void probe_increment(struct assembler *assembler, uint32_t counter);

/* Changes nothing, not even the red zone. */
void probe_count_saving_flags(struct assembler *assembler, uint32_t offset, uint32_t counter);

/* For a function's entry, and for its returns. A tail call has no result yet, and takes STUB_EXIT. */
enum probe_stub probe_entry_stub(enum value_choice choice);
enum probe_stub probe_return_stub(enum value_choice choice);

void probe_hook(struct assembler *assembler, uint32_t offset, enum probe_stub stub, const void *function);

#endif
