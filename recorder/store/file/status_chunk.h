/* Makes the chunk that says who an image is and how it fares. */
#ifndef RECORDER_STORE_FILE_STATUS_CHUNK_H
#define RECORDER_STORE_FILE_STATUS_CHUNK_H

#include "recorder/format/file.h"

/* Writes the chunk, publishes the image and sets image_status. Returns 0 or minus an errno. */
int status_chunk_create(struct image_identity identity, enum control_state state);

#endif
