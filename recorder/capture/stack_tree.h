/* The tree of stacks, for the unwinder, which wants the id of every stack on the way. */
#ifndef RECORDER_CAPTURE_STACK_TREE_H
#define RECORDER_CAPTURE_STACK_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Pushes up to STACK_RUN_MAX frames, none of them 0, and replaces each by the stack that it tops.
 * False if there is no room for new stacks. */
bool stack_tree_extend(uint32_t parent, uint32_t *frames, size_t count);

#endif
