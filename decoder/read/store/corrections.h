/* The file in which `libtrace control` keeps its corrections of one image's counters (control_word.h). */
#ifndef DECODER_READ_STORE_CORRECTIONS_H
#define DECODER_READ_STORE_CORRECTIONS_H

#include "decoder/read/store/run.h"

struct corrections {
    uint64_t serial, resets;
    GHashTable *runs; /* a region's number -> GBytes */
};

/* The caller frees it. */
char *corrections_path(const struct run_image *image);

/* Makes image->corrections agree with its status. False if the file is missing, damaged or out of step. */
bool corrections_load(struct run_image *image);
void corrections_free(struct corrections *corrections);

/* Adds the corrections of a region to `values`, if they hold for this value of the control word. */
void corrections_apply(const struct corrections *corrections, uint64_t control, const struct region *region,
                       uint64_t *values);

/* Write a file: its start, then each region, then its checksum. */
GByteArray *corrections_begin(const struct run_image *image, uint64_t serial, uint64_t control);
void corrections_add_region(GByteArray *file, const struct region *region, const uint64_t *values);
void corrections_end(GByteArray *file);

#endif
