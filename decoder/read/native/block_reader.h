/* Decodes the records of one block after another, handing each to its family, and reports what is damaged. */
#ifndef DECODER_READ_NATIVE_BLOCK_READER_H
#define DECODER_READ_NATIVE_BLOCK_READER_H

#include "decoder/read/store/block_load.h"
#include "decoder/read/store/family.h"

/* All zero before its first block. */
struct block_reader {
    struct block_decoder decoder;
    const struct block *block;
    struct block_load *load;
    bool has_failed; /* some of this block's records were lost */
    bool was_cut;    /* some of its events came after the moment that is being read */
    struct error *error;
    bool yields_call_runs; /* the caller's choice */
    struct call_step *steps;
};

/* Decodes all the image's definitions into its families, without their `defined` hooks. */
void block_reader_read_definitions(struct run_image *image);

/* Takes over `load`, which may be NULL. `image` holds the families' state to use. */
void block_reader_start(struct block_reader *reader, struct image *image, const struct block *block,
                        struct block_load *load);

static inline bool block_reader_is_done(const struct block_reader *reader)
{
    return cursor_left(&reader->decoder.cursor) == 0;
}

/* Decodes records until the block is done, or `events` might not hold another's. Returns their number. */
size_t block_reader_read(struct block_reader *reader, struct event *events, size_t capacity);

/* Decodes one record into at most RECORD_MAX_EVENTS events, and puts it in words. */
size_t block_reader_describe(struct block_reader *reader, struct event *events, GString *description);

void block_reader_deinit(struct block_reader *reader);

#endif
