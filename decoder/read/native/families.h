/* The table of record families. For each row of KINDS it takes WORD_family, which that kind's folder defines.
 */
#ifndef DECODER_READ_NATIVE_FAMILIES_H
#define DECODER_READ_NATIVE_FAMILIES_H

#include "decoder/read/store/family.h"

extern const struct family *const families[FAMILY_COUNT];

/* Makes and frees what the families keep for an image. */
void families_open(struct image *image);
void families_close(struct image *image);

/* Each runs that hook of every family, or of the kind's. */
void families_finish_definitions(struct image *image);
void families_amend_events(struct image *image, struct event *events, size_t count);
void families_collect(const struct image *image, enum kind_row kind, void *collection);
void families_collect_deleted(const struct run *run, enum kind_row kind, void *collection);

#endif
