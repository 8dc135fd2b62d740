#include "decoder/ptrace/memory_search.h"

#include <fcntl.h>
#include <unistd.h>

#include "recorder/base/word_search.h"

struct searched {
    pid_t tid;
    int pagemap;
    const struct memory_search *search;
};

static bool read_pagemap(void *context, uint64_t offset, void *bytes, size_t size)
{
    return pread(((const struct searched *)context)->pagemap, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Whoever may open the pagemap may read, so only a device's page fails, or one that has gone. */
static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    proc_read_some(((const struct searched *)context)->tid, address, bytes, size);
    return true;
}

static void visit(void *context, uint64_t address, uint64_t word)
{
    const struct memory_search *search = ((const struct searched *)context)->search;
    search->visit(search->context, address, word);
}

bool memory_search_run(struct memory_search *search, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", tid);
    struct searched searched = {tid, open(path, O_RDONLY | O_CLOEXEC), search};
    if (searched.pagemap < 0)
        return false;
    struct word_search words = {.read_pagemap = read_pagemap,
                                .read_memory = read_memory,
                                .visit = visit,
                                .context = &searched,
                                .low = search->low,
                                .high = search->high,
                                .page_size = (uint64_t)sysconf(_SC_PAGESIZE),
                                .quota = search->quota};
    g_autoptr(GArray) mappings = proc_mappings(tid);
    bool is_whole = mappings->len > 0;
    for (guint i = 0; is_whole && i < mappings->len; i++) {
        const struct maps_line *mapping = &g_array_index(mappings, struct maps_line, i);
        is_whole = !mapping->is_writable || word_search_mapping(&words, mapping->start, mapping->end);
    }
    search->quota = words.quota;
    close(searched.pagemap);
    return is_whole;
}
