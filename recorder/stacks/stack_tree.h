/* The tree of stacks, for the unwinder, which wants the id of every stack on the way. */
#ifndef RECORDER_STACKS_STACK_TREE_H
#define RECORDER_STACKS_STACK_TREE_H

#include <stddef.h>
#include <stdint.h>

/* In place of a stack that the quota refuses. */
#define STACK_REFUSED (UINT32_MAX - 1)

/* Pushes up to STACK_RUN_MAX frames, none of them 0, and replaces each by the stack that it tops. */
void stack_tree_extend(uint32_t parent, uint32_t *frames, size_t count);

/* What stands in for a refused stack: as many of its innermost frames as the quota allows, or 0. They are
 * given from the inside outwards, at most QUOTA_SHORT_STACK_MAX and none of them 0. */
uint32_t stack_tree_shorten(const uint32_t *innermost, size_t count);

/* In a forked child. */
void stack_tree_forget_all(void);

#endif
