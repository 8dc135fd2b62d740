/* Regions: parts of the file that the target updates in place, such as counters. */
#ifndef RECORDER_STORE_FILE_REGIONS_H
#define RECORDER_STORE_FILE_REGIONS_H

#include "recorder/format/file.h"

/* Adds a region to the file and returns its `size` zeroed bytes, which follow a struct region_header and are
 * 64-byte aligned. With `address`, page-aligned, the chunk is mapped there over what the caller had reserved,
 * and the data is at address + REGION_DATA_OFFSET. NULL on failure; the image has been stopped then. */
void *region_map(enum region_kind kind, uint64_t label, uint64_t second_label, size_t size, void *address);

enum { REGION_DATA_OFFSET = sizeof(struct chunk_header) + sizeof(struct region_header) };

struct region {
    const struct region *next;
    uint32_t number, kind;
    void *data;
    size_t size;
    uint64_t offset; /* of its chunk */
    uint8_t *packed; /* the chunk that stands in for it, or NULL */
    size_t packed_size;
};

/* This image's regions, newest first. */
const struct region *regions_newest(void);

static inline struct region_header *region_header_of(void *data)
{
    return (struct region_header *)data - 1;
}

/* For counters that nothing changes any more: stores those that are not 0, and gives the region's disk space
 * back. If it returns true, the caller must map something else at the region's address. Block signals first.
 */
bool region_pack(void *data);

/* Moves the values of a packed region, which `control` may still ask for, out of the way of a new region at
 * that address. False if the region is not packed. */
bool region_move_packed(void *data);

/* In a forked child. */
void regions_forget_all(void);

/* At a detach, once they are disowned: frees such a list, and unmaps the regions of one kind. */
void regions_release(const struct region *region, enum region_kind unused_kind);

#endif
