/* A file of the cache: a header, and then arrays, each from the start of a page so that it can be mapped.
 * They are the rewriter's own structures. The key covers the library's build id, so no other build reads
 * them. */
#ifndef PRELOAD_REWRITE_CACHE_CACHE_FILE_H
#define PRELOAD_REWRITE_CACHE_CACHE_FILE_H

#include "recorder/os/list.h"

enum cache_section {
    SECTION_CODE,
    SECTION_ADDRESSES,
    SECTION_ORIGINS,
    SECTION_FUNCTIONS, /* these three are the undo log */
    SECTION_SAVED,
    SECTION_BORROWED,
    SECTION_PATCHES, /* one for each of the saved */
    SECTION_ISLANDS,
    SECTION_TRAMPOLINES,
    SECTION_DESTINATIONS, /* one for each trampoline: an offset in the copy */
    SECTION_TRAMPOLINE_PAGES,
    SECTION_LAYOUT,
    SECTION_MEASURED, /* the bits of struct measured_code */
    SECTION_COUNT
};

struct cache_header {
    uint64_t digest; /* of the rest of the header */
    uint64_t key;
    uintptr_t module, recorder, code; /* where they were in the process that wrote the file */
    uint64_t size;                    /* of the copy's mapping */
    uint32_t counters, counter_count;
    uint64_t section_sizes[SECTION_COUNT];
    uint64_t section_digests[SECTION_COUNT];
};

struct cache_file {
    long descriptor;
    struct cache_header header;
};

uint64_t cache_file_size(const struct cache_header *header);

/* Fills in the header's digests. */
bool cache_file_write(struct cache_file *file, const void *const sections[SECTION_COUNT]);

/* False if it is damaged, or is not for this key. */
bool cache_file_read_header(struct cache_file *file, uint64_t key);

/* Reads all sections, and keeps none of them in memory. */
bool cache_file_is_intact(const struct cache_file *file);

/* Private pages for os_unmap, over those at `address` unless that is NULL. NULL if the section is empty, or
 * if `memory->failed`. */
void *cache_file_map(const struct cache_file *file, enum cache_section section, void *address, int protection,
                     struct list_memory *memory);

/* Makes an empty list of a section. It cannot grow. Gives whether that succeeded. */
#define CACHE_FILE_MAP_LIST(file, section, protection, list)                                         \
    ((list).items = cache_file_map(file, section, NULL, protection, &(list).memory),                 \
     (list).count = (list).items ? (file)->header.section_sizes[section] / sizeof *(list).items : 0, \
     !(list).memory.failed)

bool cache_file_read(const struct cache_file *file, enum cache_section section, void *bytes);

/* The same for a list that may have to grow. */
#define CACHE_FILE_READ_LIST(file, section, list)                                        \
    ((list).count = 0,                                                                   \
     LIST_RESERVE(list, (file)->header.section_sizes[section] / sizeof *(list).items) && \
         cache_file_read(file, section, (list).items) &&                                 \
         ((list).count = (file)->header.section_sizes[section] / sizeof *(list).items, true))

#endif
