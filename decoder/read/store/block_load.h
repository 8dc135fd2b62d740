/* Reads a block's records: checks them and decompresses them, on another core if asked for ahead of time. */
#ifndef DECODER_READ_STORE_BLOCK_LOAD_H
#define DECODER_READ_STORE_BLOCK_LOAD_H

#include "decoder/read/store/run.h"

/* Reads the block's bytes. With `ahead`, another thread may do the rest in the meantime. */
struct block_load *block_load_begin(struct run *run, const struct block *block, bool ahead);

/* The records, which last until block_load_end. NULL, with the fault in words, if they cannot be had. */
const uint8_t *block_load_finish(struct block_load *load, const char **fault);

/* May come without block_load_finish. NULL is ignored. */
void block_load_end(struct run *run, struct block_load *load);

/* Whether there is another core, memory to spare, and enough work in this block. */
bool block_is_worth_loading_ahead(const struct run *run, const struct block *block);

#endif
