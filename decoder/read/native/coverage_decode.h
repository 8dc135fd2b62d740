/* Reads recorder/format/coverage_records.h: an image's layouts, and the counts that one gives to counters. */
#ifndef DECODER_READ_NATIVE_COVERAGE_DECODE_H
#define DECODER_READ_NATIVE_COVERAGE_DECODE_H

#include "decoder/base/cursor.h"
#include "decoder/read/counts.h"
#include "decoder/read/native/image.h"

struct layout_piece {
    uint64_t offset;
    GBytes *bytes;
};

struct image_layout {
    uint64_t number;
    uint64_t section_count; /* 0 if unknown */
    bool is_defined;        /* its COVERAGE_MODULE record was seen */
    uint64_t module_id, refusal, counter_count, size;
    GArray *pieces;     /* struct layout_piece */
    GArray *given_back; /* struct counted_function */
};

struct module_glob {
    const char *text;
    bool has_matched;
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

/* The layout that those bytes store, or NULL if they are damaged. */
GBytes *layout_unpack(GBytes *stored);

/* Appends the functions and blocks of a layout to empty arrays. */
bool layout_decode(struct cursor *layout, const uint64_t *counters, size_t counter_count,
                   struct module_counts *counts);

#endif
