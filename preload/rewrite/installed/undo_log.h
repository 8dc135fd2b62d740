/* What a module's patches overwrite, and which functions they tie together: all that give_back.c needs once
 * the analysis is gone. Functions are numbered as in the program, and a group has its owner's number. */
#ifndef PRELOAD_REWRITE_INSTALLED_UNDO_LOG_H
#define PRELOAD_REWRITE_INSTALLED_UNDO_LOG_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/instructions/assembler.h"

enum group_state {
    GROUP_LEFT_ALONE,
    GROUP_REWRITTEN,
    GROUP_PINNED, /* rewritten, and an entry patch needs it to stay so */
    GROUP_LEAVING,
    GROUP_GIVEN_BACK,
    GROUP_REPAIRING, /* given back, but the program has put our patch in again */
};

struct logged_function {
    uint32_t start, end;
    uint32_t group;
    uint32_t entry;                        /* in the copy; NOWHERE if it has none */
    uint8_t patched_entry[LONG_JUMP_SIZE]; /* its first bytes while it is rewritten */
    uint8_t state, refusal;                /* of its group, in the owner */
};

struct __attribute__((packed)) saved_bytes {
    uint32_t offset : OFFSET_BITS;
    uint32_t size : 3;
    uint32_t group : 31;
    uint32_t can_hold_threads : 1; /* a short jump to an island, which no punned jump overlaps */
    uint8_t bytes[LONG_JUMP_SIZE];
};

/* A byte outside a function that one of its patches needs. */
struct borrowed_byte {
    uint32_t offset, group;
    uint32_t lender; /* the group that holds it, or NOWHERE */
};

struct undo_log {
    LIST(struct logged_function) functions; /* by offset */
    LIST(struct saved_bytes) saved;
    LIST(struct borrowed_byte) borrowed;
};

/* After copy_write and before patches_apply. False if there is no memory. */
bool undo_log_fill(struct undo_log *log, const struct program *program);

/* After patches_apply. */
void undo_log_note_entries(struct undo_log *log, const struct program *program);

static inline bool undo_log_is_patched(const struct undo_log *log, uint32_t group)
{
    return log->functions.items[group].state == GROUP_REWRITTEN ||
           log->functions.items[group].state == GROUP_PINNED;
}

/* Leaves it empty. */
void undo_log_deinit(struct undo_log *log);

#endif
