/* Stacks that hold script and native frames in their true order.
 *
 * Entries cut the native stack into segments. Each segment has the script frames that were called since its
 * entry, with the native frames of a C function in that function's place. All but the innermost segment are
 * waiting, so their stack is worked out once and kept in the entry above them. */
#ifndef PRELOAD_SCRIPT_LUA_SPLICE_H
#define PRELOAD_SCRIPT_LUA_SPLICE_H

#include "recorder/stacks/stacks.h"

/* Both are stack finders, whose context is the struct thunk_call of Lua's allocator. */
uint32_t splice_allocation(struct buffer *buffer, void *call);
uint32_t splice_free(struct buffer *buffer, void *call);

/* The stack splicer, for what C code allocates while a script waits for it. */
uint32_t splice_native(struct buffer *buffer, struct caller caller);

#endif
