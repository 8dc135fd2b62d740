/* Copies a file that is being written, so that the copy is a whole recording as of one moment. The command
 * and the library both do it, each with its own way to read and write. Allocates nothing.
 *
 * The copy has every chunk at its old offset, and then a CHUNK_SNAPSHOT: a bare header whose image_id field
 * holds the ticks of that moment. A reader leaves out whatever came later. */
#ifndef RECORDER_BASE_SNAPSHOT_H
#define RECORDER_BASE_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/format/file.h"

enum { SNAPSHOT_ATTEMPTS = 16 };

enum snapshot_side { SNAPSHOT_ORIGINAL, SNAPSHOT_COPY };

/* The first member of the caller's own structure. The copy is empty at first. */
struct snapshot {
    /* Gives zeros for what is past the end. */
    void (*read)(struct snapshot *snapshot, enum snapshot_side side, uint64_t offset, void *data,
                 size_t size);
    bool (*write)(struct snapshot *snapshot, uint64_t offset, const void *data, size_t size);
    bool was_overtaken; /* a ring went round while it was being copied; empty the copy and try again */
    uint64_t end;
    _Alignas(8) uint8_t bytes[64 << 10];
};

/* `ticks` is a moment before this call. Events are copied before the definitions that they refer to, and
 * counts before what they count. Counters cannot be cut at the moment, so they come as soon as they can. */
bool snapshot_take(struct snapshot *snapshot, uint64_t ticks);

/* Only reads the original: calls `step` for each of its chunks, until one gives false. */
typedef bool snapshot_step(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk);
bool snapshot_each_chunk(struct snapshot *snapshot, snapshot_step *step);

#endif
