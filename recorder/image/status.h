/* The image's status chunk, for the code that starts an image. */
#ifndef RECORDER_IMAGE_STATUS_H
#define RECORDER_IMAGE_STATUS_H

#include "recorder/format/file.h"

/* Takes the id that chunks are labelled with from now on. Until status_create, the image is not recorded. */
void status_reset(uint64_t id);

/* Writes the chunk and publishes the image. Returns 0 or minus an errno. */
int status_create(struct image_identity identity, enum control_state state);

/* Adds one, also in a word that other threads and processes raise. */
void status_raise(guarded_word *counter);

#endif
