/* What the fuzzers of JIT compilers' files share. */
#ifndef TESTS_FUZZ_JIT_LOOKUPS_H
#define TESTS_FUZZ_JIT_LOOKUPS_H

#include "decoder/read/scripts/jit_code.h"

/* Reads the input as V8's and as any other compiler's, and asks about the code that it describes. */
static inline void fuzz_jit_file(bool (*read_file)(struct jit_code *, struct cursor), const uint8_t *data,
                                 size_t size)
{
    for (unsigned is_v8 = 0; is_v8 < 2; is_v8++) {
        struct error error;
        struct jit_code code;
        jit_code_init(&code);
        code.v8_major = 11 * is_v8;
        code.v8_minor = 3;
        read_file(&code, cursor_over(data, size, &error));
        jit_code_sort(&code);
        for (unsigned i = 0; i < MIN(code.pieces->len, 20); i++) {
            const struct jit_piece *piece = &g_array_index(code.pieces, struct jit_piece, i);
            struct location location = {.address = piece->address + piece->size / 2, .is_return = i % 2};
            jit_code_name(&code, (struct jit_period){piece->time / 2, piece->time}, &location);
        }
        jit_code_deinit(&code);
    }
}

#endif
