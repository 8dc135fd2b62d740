/* The status of the image that created a file: another process's, or one that has ended. */
#ifndef RECORDER_STORE_FILE_FIRST_IMAGE_H
#define RECORDER_STORE_FILE_FIRST_IMAGE_H

#include "recorder/format/file.h"

/* Returns the image's id, or 0 if the file is not of this format. */
uint64_t first_image_read(long descriptor, struct image_status *status);

#endif
