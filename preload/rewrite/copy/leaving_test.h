/* In a function with labels or cases, only its target tells whether an indirect jump is a tail call. */
#ifndef PRELOAD_REWRITE_COPY_LEAVING_TEST_H
#define PRELOAD_REWRITE_COPY_LEAVING_TEST_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/instructions/assembler.h"

/* The most bytes that it takes in a group. */
uint32_t leaving_test_size(const struct program *program, const struct function *owner);

/* Makes the jump that ends the block if it stays in its group, and else falls through with nothing changed.
 */
void leaving_test_write(struct program *program, struct assembler *assembler, const struct block *block,
                        size_t copy_size);

#endif
