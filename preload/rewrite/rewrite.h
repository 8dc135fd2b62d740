/* Rewrites modules in memory, so that they count their blocks and report their calls with no rebuild.
 * Return addresses stay as they were. A function that cannot be proven safe is left as it is. */
#ifndef PRELOAD_REWRITE_REWRITE_H
#define PRELOAD_REWRITE_REWRITE_H

#include <stdbool.h>
#include <stdint.h>

/* If `*address` is in code that the rewriter made, changes it and `*stack_pointer` to what they would be in
 * the original code, before the instruction there: look up its unwind rule without subtracting one.
 * Only a frame that a signal interrupted can have such an address. Takes no lock. */
bool rewrite_find_original(uintptr_t *address, uintptr_t *stack_pointer);

#endif
