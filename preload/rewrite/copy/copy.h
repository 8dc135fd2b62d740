/* Writes the copy of a module's functions, with counters and hooks, and turns the original towards it. */
#ifndef PRELOAD_REWRITE_COPY_COPY_H
#define PRELOAD_REWRITE_COPY_COPY_H

#include "preload/rewrite/analysis/program.h"
#include "preload/rewrite/instructions/assembler.h"

/* The most bytes that the copy can take. Must come before copy_write. */
size_t copy_measure(struct program *program);

/* `counters` is the offset of the module's first counter from gs. Sets the program's `refusal` if it fails.
 */
void copy_write(struct program *program, struct assembler *assembler, size_t size, uint32_t counters);

/* The block at an offset if it is rewritten, else NULL. */
const struct block *copy_find_block(const struct program *program, int64_t offset);

/* Where rewritten code goes to call or jump to an offset. Valid after copy_write. */
const uint8_t *copy_destination(const struct program *program, const uint8_t *copy, int64_t offset);

/* Fills the trampoline pages and makes them executable. */
bool patches_write_trampolines(const struct program *program, const uint8_t *copy);

/* Changes the module, which must be writable. It cannot fail. */
void patches_apply(const struct program *program, const uint8_t *copy);

#endif
