/* One process image of a native recording, as the decoders of record families see it. */
#ifndef DECODER_READ_NATIVE_IMAGE_H
#define DECODER_READ_NATIVE_IMAGE_H

#include "decoder/read/source.h"
#include "recorder/format/file.h"

/* In the order of their `defined` hooks: scripts define frames that stacks are made of. */
enum family_index {
    FAMILY_PROCESS,
    FAMILY_SCRIPT,
    FAMILY_STACK,
    FAMILY_HEAP,
    FAMILY_CALL,
    FAMILY_COVERAGE,
    FAMILY_RING,
    FAMILY_COUNT
};

struct region {
    uint32_t number;
    uint32_t kind;
    uint64_t labels[2];
    uint64_t offset, size; /* of its data in the file */
};

struct image {
    struct recording *recording;
    uint32_t process; /* index into the recording's processes; set before the `defined` hooks */
    struct image_identity identity;
    const char *path;             /* of its file */
    GArray *regions;              /* struct region */
    void *families[FAMILY_COUNT]; /* each family's own, image_state_size zeroed bytes */
};

/* A region of 64-bit counters, with `control` applied and its checksum checked. The caller frees it.
 * NULL if it is damaged, which has then been added to the problems. */
uint64_t *image_read_counters(const struct image *image, const struct region *region);

/* Nanoseconds since the source's start. From the `defined` hooks on. */
uint64_t image_time(const struct image *image, uint64_t ticks);

/* From a definition record. Adds to the recording's marks, and an EVENT_MARK to the stream. */
void image_add_mark(struct image *image, const void *name, size_t size, uint64_t ticks);

/* Every `struct image *` of a recording that --pid selects, parents first. The caller unrefs the array. */
GPtrArray *recording_images(const struct recording *recording);

#endif
