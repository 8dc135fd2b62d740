/* Names the rewriter's work on a module by all that it depends on, apart from where things lie in memory. */
#ifndef PRELOAD_REWRITE_CACHE_CACHE_KEY_H
#define PRELOAD_REWRITE_CACHE_CACHE_KEY_H

#include "preload/rewrite/analysis/program.h"

/* Whether the work is worth keeping, and a key can cover it. */
bool cache_key_exists(const struct program *program);

/* Before the analysis. If calls are traced, it resolves all imports. */
uint64_t cache_key_of(struct program *program, const struct loaded_module *recorder);

#endif
