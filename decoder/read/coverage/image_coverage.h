/* What one image's coverage records said: image->families[FAMILY_COVERAGE]. */
#ifndef DECODER_READ_COVERAGE_IMAGE_COVERAGE_H
#define DECODER_READ_COVERAGE_IMAGE_COVERAGE_H

#include "decoder/read/coverage/count_sums.h"

struct layout_piece {
    uint64_t offset;
    GBytes *bytes;
};

struct image_layout {
    uint64_t number;
    uint64_t section_count; /* 0 if unknown */
    uint64_t key;           /* of its file; 0 if it is in `pieces` */
    bool is_defined;        /* its COVERAGE_MODULE record was seen */
    uint64_t module_id, refusal, counter_count, size;
    GArray *pieces;     /* struct layout_piece */
    GArray *given_back; /* struct counted_function */
};

/* The state of coverage_family. */
struct image_coverage {
    GHashTable *layouts; /* number -> struct image_layout *; NULL if there is none */
    bool has_shared_counters;
    GArray *globs;      /* struct module_glob, perhaps several for one glob; NULL if there is none */
    GPtrArray *skipped; /* const char *; NULL if there is none */
    uint64_t cpu_us;
};

/* The pieces joined, or NULL if one is missing. */
GBytes *image_layout_join(struct image_layout *layout);

#endif
