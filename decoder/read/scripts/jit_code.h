/* What a JIT compiler says lay at each address, and from when. An answer is right or absent: where the
 * descriptions leave two possibilities, there is none. */
#ifndef DECODER_READ_SCRIPTS_JIT_CODE_H
#define DECODER_READ_SCRIPTS_JIT_CODE_H

#include <glib.h>

#include "decoder/base/cursor.h"
#include "decoder/base/location.h"
#include "decoder/read/scripts/jit_position.h"

struct jit_piece {
    uint64_t address, size;
    uint64_t time; /* CLOCK_MONOTONIC; 0 if unknown */
    const char *name;
    uint32_t first_position, position_count;
    uint64_t reach; /* the highest end among this piece and those before it */
};

struct jit_code {
    GArray *pieces, *positions;
    GStringChunk *strings;
    unsigned v8_major, v8_minor; /* 0 for any other compiler */
};

void jit_code_init(struct jit_code *code);
void jit_code_deinit(struct jit_code *code);

/* Each keeps what came before an error. A last record or line that is cut short is no error. */
bool jit_code_read_jitdump(struct jit_code *code, struct cursor cursor);
bool jit_code_read_perf_map(struct jit_code *code, struct cursor cursor);

/* Call it after the last read and before the first lookup. */
void jit_code_sort(struct jit_code *code);

/* Both ends are included. */
struct jit_period {
    uint64_t from, until;
};

enum jit_answer { JIT_UNKNOWN, JIT_FOUND, JIT_AMBIGUOUS };

/* Names an absolute location as of some moment within `when`. The strings last as long as `code`. */
enum jit_answer jit_code_name(struct jit_code *code, struct jit_period when, struct location *location);

#endif
