/* recorder/base/word_search.h, over all writable memory of another process. */
#ifndef DECODER_PTRACE_MEMORY_SEARCH_H
#define DECODER_PTRACE_MEMORY_SEARCH_H

#include "decoder/ptrace/proc_files.h"

struct memory_search {
    uint64_t low, high; /* only words from `low` and below `high` are visited */
    uint64_t quota;     /* bytes that may still be read */
    void (*visit)(void *context, uint64_t address, uint64_t word);
    void *context;
};

/* False if it fails or the quota runs out. */
bool memory_search_run(struct memory_search *search, pid_t tid);

#endif
