/* One process image of a native recording, as the decoders of record families see it. */
#ifndef DECODER_READ_STORE_IMAGE_H
#define DECODER_READ_STORE_IMAGE_H

#include "decoder/read/source.h"
#include "recorder/format/file.h"

/* A family of records for each kind, and three that serve all kinds. This is the order of their `defined`
 * hooks: a kind may define frames, as scripts do, that the stacks are then made of. */
enum family_index {
    FAMILY_PROCESS,
#define FAMILY_OF_KIND(id, ...) FAMILY_##id,
    KINDS(FAMILY_OF_KIND)
#undef FAMILY_OF_KIND
        FAMILY_STACK,
    FAMILY_RING,
    FAMILY_COUNT
};

struct region {
    uint32_t number;
    uint32_t kind;
    uint64_t labels[2];
    uint64_t offset, size; /* of its data in the file, or as they were before it was packed */
    uint64_t packed_size;  /* above 0: the bytes at `offset`, which start with the number of its values */
};

struct image {
    struct recording *recording;
    uint32_t process; /* index into the recording's processes; set before the `defined` hooks */
    struct image_identity identity;
    const char *path;             /* of its file */
    GArray *regions;              /* struct region */
    void *families[FAMILY_COUNT]; /* each family's own, image_state_size zeroed bytes */
};

#endif
