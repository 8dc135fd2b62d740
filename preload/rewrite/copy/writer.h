/* The state of a copy while it is written, and the jumps between its blocks. */
#ifndef PRELOAD_REWRITE_COPY_WRITER_H
#define PRELOAD_REWRITE_COPY_WRITER_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/instructions/assembler.h"

enum { ALWAYS = -1 /* in place of a condition code */ };

enum arrival {
    ARRIVAL_PLAIN,
    ARRIVAL_CALL,    /* at the function's entry, not just its first block */
    ARRIVAL_COUNTED, /* by an edge whose counter may stand in for the block's own */
};

/* A jump to code that is not written yet. */
struct forward_jump {
    uint32_t end; /* of the instruction */
    uint32_t block : 29;
    uint32_t is_short : 1;
    uint32_t arrival : 2;
};

/* A branch whose edge is counted after the function's last block, out of the way of the other edge. */
struct counted_branch {
    uint32_t end; /* of the instruction */
    const struct block *block;
};

struct writer {
    struct program *program;
    struct assembler *assembler;
    size_t size;
    uint32_t counters;
    bool exits_keep_flags;
    const struct block *block;
    const struct function *function;
    uint32_t last;  /* the offset of the block's last instruction */
    uint32_t limit; /* the block's copy ends here at the latest */
    LIST(struct forward_jump) forward_jumps;
    LIST(struct counted_branch) counted_branches;
};

uint32_t copy_offset(const struct program *program, const struct block *block, enum arrival arrival);

void write_opcode(struct assembler *assembler, int condition, bool is_short);

void write_jump_to_block(struct writer *writer, int condition, const struct block *target,
                         enum arrival arrival);

/* `word` is in the copy, and holds the import's entry, or with NULL an address in the module. */
void note_held_address(const struct writer *writer, const uint8_t *word, const struct import *import);

uint32_t counter_offset(const struct writer *writer, uint32_t counter);

#endif
