/* Turns an image's chunks into its lists of blocks and regions, and tells from the counts what is missing.
 * A running image is taken as it stood at one moment; its open buffers and its ring are copied. */
#ifndef DECODER_READ_STORE_BLOCK_INDEX_H
#define DECODER_READ_STORE_BLOCK_INDEX_H

#include "decoder/read/store/run.h"

void block_index_build(struct run_image *image);
void block_index_clear(struct run_image *image);

/* What a lost block means for the figures; it ends the message about one. */
const char *block_loss_warning(enum block_channel channel);

#endif
