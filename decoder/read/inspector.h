/* A recording as it is stored, block by block, for `info`, `verify` and `dump`. */
#ifndef DECODER_READ_INSPECTOR_H
#define DECODER_READ_INSPECTOR_H

#include "decoder/read/recording.h"

#define NO_THREAD UINT32_MAX

struct stored_block {
    const char *file;
    uint64_t offset, stored_bytes, record_bytes;
    const char *kind;         /* "events", "definitions", "counters", ... */
    uint32_t process, thread; /* indexes into the recording, or NO_PROCESS and NO_THREAD */
    const char *details;      /* the header's other fields as one line, or NULL */
    bool unchecked;           /* it should have a checksum, and its process never came to write one */
};

/* A source calls `block`, then the others for what is in it. Damage goes to the recording's problems as a
 * loss that names the file, block and record; `verify` fails on those added by recording_add_damage. */
struct inspector {
    void (*block)(struct inspector *inspector, const struct stored_block *block);
    /* The block's events, in batches. NULL if they are not wanted. */
    void (*events)(struct inspector *inspector, const struct event *events, size_t count);
    /* Each record as one line, with its offset in the block. NULL if they are not wanted. */
    void (*record)(struct inspector *inspector, uint64_t offset, const char *text);
};

/* One event in words, such as "allocation 0x55d0 size 24 stack 7", appended to `text`. */
void event_describe(const struct event *event, GString *text);

#endif
