/* Keeps what the rewriter made of a large module, so that later processes map it instead of making it again.
 * It is what they would have made themselves. Whatever goes wrong, the module can still be rewritten in the
 * usual way. One call runs at a time, with signals blocked. */
#ifndef PRELOAD_REWRITE_CACHE_CACHE_H
#define PRELOAD_REWRITE_CACHE_CACHE_H

#include "preload/rewrite/cache/cache_directory.h"
#include "preload/rewrite/installed/copies.h"
#include "recorder/coverage/layout.h"

/* What a search has found out. */
struct cache_search {
    struct cache_name name; /* under which to store the module */
    const struct loaded_module *recorder;
};

/* For a program that is not refused and not analysed yet. True if `module` has been dealt with, and its
 * layout published. Otherwise it may set the program's `is_for_cache`. */
bool cache_install(struct cache_search *search, struct program *program, struct loaded_module *module,
                   struct module_copy *copy);

/* For a program with `is_for_cache`, right after its patches were applied. */
void cache_store(const struct cache_search *search, const struct program *program,
                 const struct module_copy *copy, const struct layout *layout);

#endif
