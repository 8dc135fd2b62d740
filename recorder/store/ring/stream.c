#include "recorder/store/ring/stream.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/format/ring_records.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/outgoing.h"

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

uint64_t stream_head(void)
{
    return stream.head;
}

uint32_t stream_extent_count(void)
{
    return stream.extent_count;
}

static uint64_t extent_size(void)
{
    return ring_limit / EXTENTS_IN_LIMIT & ~(uint64_t)(CHUNK_ALIGNMENT - 1);
}

static uint64_t taken_with_kept_area(void)
{
    return output_taken_here() + kept_area_bytes_to_take();
}

uint64_t stream_planned_file_size(void)
{
    uint32_t count = stream.extent_count;
    return taken_with_kept_area() + (count < LEAST_EXTENTS ? LEAST_EXTENTS - count : 0) * extent_size();
}

bool stream_needs_checkpoint(size_t block_size)
{
    return stream.head + block_size - stream.period_start > ring_limit / PERIODS_IN_LIMIT;
}

/* Once the stream has gone round, another extent would change what its positions mean. */
static bool may_grow(void)
{
    return stream.tail == 0 &&
           (stream.extent_count < LEAST_EXTENTS ||
            taken_with_kept_area() + extent_size() <= GROWS_UP_TO_EXTENTS * extent_size());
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

/* Where a position is in the file. Cuts `size` at the end of its extent. */
static uint64_t offset_of(uint64_t position, size_t *size)
{
    uint64_t within = position % extent_size();
    *size = *size < extent_size() - within ? *size : extent_size() - within;
    return stream.extents[position / extent_size() % stream.extent_count] + within;
}

static int write_at_head(const uint8_t *bytes, size_t size)
{
    int error = 0;
    for (size_t done = 0, part; !error && done < size; done += part) {
        part = size - done;
        uint64_t offset = offset_of(stream.head + done, &part);
        error = output_write(offset, bytes + done, part);
    }
    return error;
}

static int read_back(uint64_t position, void *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done;
        uint64_t offset = offset_of(position + done, &part);
        long count = output_read(offset, (uint8_t *)data + done, part);
        if (count != (long)part)
            return count < 0 ? (int)count : -EIO;
    }
    return 0;
}

/* Staying a period ahead of the tail spreads the copying over that period's appends. */
static int offer_next_period(void)
{
    uint64_t ahead = stream.head + ring_limit / PERIODS_IN_LIMIT, size = stream.extent_count * extent_size();
    return ahead > size && !may_grow() ? outgoing_offer_before(ahead - size, read_back) : 0;
}

static int drop_oldest_period(void)
{
    if (stream.checkpoint_count == 0)
        return -EFBIG;
    int error = outgoing_offer_before(stream.checkpoints[0], read_back);
    if (error)
        return error;
    kept_area_age();
    stream.tail = stream.checkpoints[0];
    memmove(stream.checkpoints, stream.checkpoints + 1,
            --stream.checkpoint_count * sizeof *stream.checkpoints);
    image_status()->ring_tail = guarded_pack(stream.tail);
    return 0;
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
    error = offer_next_period();
    return !error || output_fail(error);
}

bool ring_has_free_bytes(void)
{
    return stream_planned_file_size() < ring_limit - ring_limit / RING_RESERVE_SHARE;
}
