/* Changes code that other threads may be running. The changes are made in new pages, which then take the
 * place of the old ones in one step: a thread sees all of them or none. */
#ifndef PRELOAD_REWRITE_MEMORY_PAGE_SWAP_H
#define PRELOAD_REWRITE_MEMORY_PAGE_SWAP_H

#include "recorder/os/os.h"

struct page_swap {
    uint8_t *start; /* of the old pages */
    size_t size;
    uint8_t *draft;
};

/* Copies the readable pages that hold these bytes. If `file` is not NULL, they are mapped from it, `start`
 * being at `offset`, so that /proc/self/maps goes on naming it. False if there is no memory. */
bool page_swap_begin(struct page_swap *swap, uintptr_t start, uintptr_t end, const char *file,
                     uint64_t offset);

/* Where to write what will be at `address`. */
static inline uint8_t *page_swap_draft(const struct page_swap *swap, const uint8_t *address)
{
    return swap->draft + (address - swap->start);
}

/* False if the old pages stay. */
bool page_swap_commit(struct page_swap *swap, int protection);

#endif
