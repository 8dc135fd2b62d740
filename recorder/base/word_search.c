#include "recorder/base/word_search.h"

/* Of an entry in /proc/PID/pagemap. */
#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

static bool spend(struct word_search *search, uint64_t size)
{
    if (size > search->quota)
        return false;
    search->quota -= size;
    return true;
}

static bool search_page(struct word_search *search, uint64_t start)
{
    for (uint64_t at = start; at < start + search->page_size; at += sizeof search->words) {
        if (!spend(search, sizeof search->words) ||
            !search->read_memory(search->context, at, search->words, sizeof search->words))
            return false;
        for (size_t i = 0; i < WORD_SEARCH_PIECE; i++)
            if (search->words[i] - search->low < search->high - search->low)
                search->visit(search->context, at + i * sizeof *search->words, search->words[i]);
    }
    return true;
}

bool word_search_mapping(struct word_search *search, uint64_t start, uint64_t end)
{
    const size_t entry_size = sizeof *search->entries;
    if (!spend(search, (end - start) / search->page_size * entry_size))
        return false;
    for (uint64_t page = start / search->page_size, last = end / search->page_size; page < last;) {
        size_t count = last - page < WORD_SEARCH_PIECE ? last - page : WORD_SEARCH_PIECE;
        if (!search->read_pagemap(search->context, page * entry_size, search->entries, count * entry_size))
            return false;
        for (size_t i = 0; i < count; i++, page++)
            if (search->entries[i] & PRESENT_OR_SWAPPED && !search_page(search, page * search->page_size))
                return false;
    }
    return true;
}
