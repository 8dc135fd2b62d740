/* Visits the words that a process has written to its memory. A signal leaves the interrupted address on a
 * stack, and a coroutine's stack can be anywhere. The library searches its own process, and the command a
 * stopped one. */
#ifndef RECORDER_BASE_WORD_SEARCH_H
#define RECORDER_BASE_WORD_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    WORD_SEARCH_QUOTA = 256 << 20, /* bytes to read; the program's threads wait meanwhile */
    WORD_SEARCH_PIECE = 512        /* words */
};

struct word_search {
    /* Of /proc/PID/pagemap. */
    bool (*read_pagemap)(void *context, uint64_t offset, void *bytes, size_t size);
    /* Leaves the bytes alone if the page is gone. False if the process cannot be read. */
    bool (*read_memory)(void *context, uint64_t address, void *bytes, size_t size);
    void (*visit)(void *context, uint64_t address, uint64_t word);
    void *context;
    uint64_t low, high; /* only words from `low` and below `high` are visited */
    uint64_t page_size;
    uint64_t quota; /* what is left of it */
    uint64_t entries[WORD_SEARCH_PIECE], words[WORD_SEARCH_PIECE];
};

/* Searches one mapping's pages that are resident or swapped. False if it fails or the quota runs out. */
bool word_search_mapping(struct word_search *search, uint64_t start, uint64_t end);

#endif
