/* Writes the hooks that plan/brackets.c has chosen. call_site_stubs.h shows the code. */
#ifndef PRELOAD_REWRITE_COPY_BRACKET_HOOKS_H
#define PRELOAD_REWRITE_COPY_BRACKET_HOOKS_H

#include "preload/rewrite/copy/writer.h"

/* The most bytes that a block's hooks take. */
uint32_t bracket_hooks_measure(const struct program *program, const struct block *block);

void bracket_write_before_call(struct writer *writer);

/* The last of the block's copy, so that it falls into the next block's. Only a return leads to it. */
void bracket_write_return_hook(struct writer *writer);
uint32_t bracket_return_hook_size(const struct block *block);

/* In place of an exit hook, before a tail call or return; false if the block has nothing of the sort.
 * `entry` is where its function starts. */
bool bracket_write_leaving(struct writer *writer, uint32_t entry);

#endif
