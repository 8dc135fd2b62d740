#include "recorder/store/ring/stream.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/format/ring_records.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"

/* In parts of the limit. The least ring holds a period's blocks between two of the largest checkpoints. */
enum {
    EXTENTS_IN_LIMIT = RING_MAX_EXTENTS,
    LEAST_EXTENTS = 11,
    GROWS_UP_TO_EXTENTS = 24, /* of the whole file: the rest is for buffers and definitions yet to come */
    PERIODS_IN_LIMIT = 12,
    MOST_CHECKPOINTS = 64
};

static struct stream {
    uint64_t extents[RING_MAX_EXTENTS];
    _Atomic uint32_t extent_count;
    uint64_t head, tail;
    uint64_t checkpoints[MOST_CHECKPOINTS]; /* the positions of those after the tail, oldest first */
    size_t checkpoint_count;
    uint64_t period_start;
} stream;

uint64_t ring_limit;

void stream_start(uint64_t limit)
{
    memset(&stream, 0, sizeof stream);
    ring_limit = limit;
}

uint32_t stream_extent_count(void)
{
    return stream.extent_count;
}

static uint64_t extent_size(void)
{
    return ring_limit / EXTENTS_IN_LIMIT & ~(uint64_t)(CHUNK_ALIGNMENT - 1);
}

uint64_t stream_planned_file_size(void)
{
    uint32_t count = stream.extent_count;
    return output_taken_here() + (count < LEAST_EXTENTS ? LEAST_EXTENTS - count : 0) * extent_size();
}

bool stream_needs_checkpoint(size_t block_size)
{
    return stream.head + block_size - stream.period_start > ring_limit / PERIODS_IN_LIMIT;
}

/* Once the stream has gone round, another extent would change what its positions mean. */
static bool may_grow(void)
{
    return stream.tail == 0 && (stream.extent_count < LEAST_EXTENTS ||
                                output_taken_here() + extent_size() <= GROWS_UP_TO_EXTENTS * extent_size());
}

static int add_extent(void)
{
    struct chunk_header header;
    uint64_t size = sizeof header + extent_size(), offset = output_take(size, CHUNK_ALIGNMENT);
    output_label_chunk(&header, CHUNK_RING, stream.extent_count, size);
    int error = output_write(offset, &header, sizeof header);
    if (error)
        return error;
    stream.extents[stream.extent_count++] = offset + sizeof header;
    image_status()->ring_extents = guarded_pack(stream.extent_count);
    return 0;
}

static int drop_oldest_period(void)
{
    if (stream.checkpoint_count == 0)
        return -EFBIG;
    stream.tail = stream.checkpoints[0];
    memmove(stream.checkpoints, stream.checkpoints + 1,
            --stream.checkpoint_count * sizeof *stream.checkpoints);
    image_status()->ring_tail = guarded_pack(stream.tail);
    return 0;
}

static int write_at_head(const uint8_t *bytes, size_t size)
{
    int error = 0;
    for (uint64_t position = stream.head, part; !error && size > 0;
         position += part, bytes += part, size -= part) {
        uint64_t within = position % extent_size();
        part = size < extent_size() - within ? size : extent_size() - within;
        error = output_write(stream.extents[position / extent_size() % stream.extent_count] + within, bytes,
                             part);
    }
    return error;
}

bool stream_append(const void *chunk, size_t size)
{
    uint64_t end = stream.head + chunk_padded_size(size);
    int error = 0;
    while (!error && end - stream.tail > stream.extent_count * extent_size())
        error = may_grow() ? add_extent() : drop_oldest_period();
    if (error || (error = write_at_head(chunk, size)))
        return output_fail(error);
    if (((const struct chunk_header *)chunk)->kind == CHUNK_CHECKPOINT) {
        stream.checkpoints[stream.checkpoint_count++] = stream.head;
        stream.period_start = end;
    }
    stream.head = end;
    image_status()->ring_head = guarded_pack(end);
    return true;
}

bool ring_has_free_bytes(void)
{
    return stream_planned_file_size() < ring_limit - ring_limit / RING_RESERVE_SHARE;
}
