/* Adds an image's counts of lines, and its traces, to those of all. */
#ifndef DECODER_READ_SCRIPTS_SCRIPT_COLLECT_H
#define DECODER_READ_SCRIPTS_SCRIPT_COLLECT_H

#include "decoder/read/store/image.h"

/* `collection` is a struct script_collection. */
void scripts_collect(const struct image *image, void *collection);

#endif
