/* Diverts a function that symbol interposition cannot reach, such as an executable's own malloc.
 * Works with or without the rewriting of the function's module. */
#ifndef PRELOAD_REWRITE_ENTRY_PATCH_H
#define PRELOAD_REWRITE_ENTRY_PATCH_H

#include "recorder/format/attach_protocol.h"

/* Sends every later call of `function` to `replacement`, which sees the caller's own return address.
 * `*original` is set first, to code that does what `function` did. Returns NULL, or the reason why nothing
 * was changed, as a constant phrase.
 *
 * No other thread may be running the function: call it at start-up, or when its module has just been
 * loaded. The first call loads the instruction decoder. The patch is inherited by a forked
 * child and ends when the module is unloaded. */
const char *entry_patch(void *function, void *replacement, void **original);

/* Every patch. With image_is_attaching, entry_patch only prepares one, and only once: the command writes it,
 * with the threads stopped. */
const struct patch_site *entry_patch_sites(uint32_t *count);

#endif
