/* The blocks that a ring has kept beyond their turn, for --keep-slowest (recorder/format/ring_records.h). A
 * checkpoint stands for them already, so they are apart from the image's own. */
#ifndef DECODER_READ_STORE_KEPT_BLOCKS_H
#define DECODER_READ_STORE_KEPT_BLOCKS_H

#include "decoder/read/store/ring_stream.h"

/* Appends the intact chunks of the kept area, which are in `ring->kept`. Call it after ring_open: a block
 * is copied there before it leaves the stream. */
void kept_blocks_find(struct run_image *image, GArray *chunks);

#endif
