/* Diverts a function that symbol interposition cannot reach, such as an executable's own malloc.
 * Works with or without the rewriting of the function's module. */
#ifndef PRELOAD_REWRITE_ENTRY_PATCH_H
#define PRELOAD_REWRITE_ENTRY_PATCH_H

#include <stdbool.h>

/* Sends every later call of `function` to `replacement`, which sees the caller's own return address.
 * `*original` is set first, to code that does what `function` did. Returns NULL, or the reason why nothing
 * was changed, as a constant phrase.
 *
 * No other thread may be running the function: call it at start-up, or when its module has just been
 * loaded. The first call loads the instruction decoder. The patch is inherited by a forked
 * child and ends when the module is unloaded. */
const char *entry_patch(void *function, void *replacement, void **original);

/* With image_is_attaching, entry_patch only prepares a patch, which the command writes. Each attach asks
 * again for those that it wants. This gives late_changes.h the patches since the attach, to write or to take
 * out. */
void entry_patch_list_changes(bool are_wanted);

/* They have been taken out. Their trampolines stay, for threads that are in them and for the next attach. */
void entry_patch_retire(void);

#endif
