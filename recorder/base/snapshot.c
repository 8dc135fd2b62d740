#include "recorder/base/snapshot.h"

#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/format/ring_records.h"

/* The writers run on, so each read must see at least what the one before it did. */
static void snapshot_read(struct snapshot *snapshot, enum snapshot_side side, uint64_t offset, void *data,
                          size_t size)
{
    snapshot->read(snapshot, side, offset, data, size);
    atomic_thread_fence(memory_order_acquire);
}

static uint64_t snapshot_word(struct snapshot *snapshot, enum snapshot_side side, uint64_t offset)
{
    uint64_t word;
    snapshot_read(snapshot, side, offset, &word, sizeof word);
    return word;
}

/* The next offset at which a chunk may start. */
static uint64_t snapshot_skip_gap(struct snapshot *snapshot, uint64_t offset)
{
    enum { WINDOW = 4096 };
    const uint32_t magic = CHUNK_MAGIC;
    size_t at = CHUNK_ALIGNMENT;
    snapshot_read(snapshot, SNAPSHOT_ORIGINAL, offset, snapshot->bytes, WINDOW);
    while (at < WINDOW && memcmp(snapshot->bytes + at, &magic, sizeof magic) != 0)
        at += CHUNK_ALIGNMENT;
    return offset + at;
}

bool snapshot_each_chunk(struct snapshot *snapshot, snapshot_step *step)
{
    uint64_t end =
        guarded_value(snapshot_word(snapshot, SNAPSHOT_ORIGINAL, offsetof(struct file_header, committed)));
    for (uint64_t offset = sizeof(struct file_header); offset < end;) {
        struct chunk_header chunk;
        snapshot_read(snapshot, SNAPSHOT_ORIGINAL, offset, &chunk, sizeof chunk);
        if (!chunk_header_is_intact(&chunk)) {
            offset = snapshot_skip_gap(snapshot, offset);
            continue;
        }
        uint64_t next = offset + chunk_padded_size(chunk.size);
        snapshot->end = next > snapshot->end ? next : snapshot->end;
        if (!step(snapshot, offset, &chunk))
            return false;
        offset = next;
    }
    return true;
}

/* `checksum` may be NULL. */
static bool snapshot_copy_bytes(struct snapshot *snapshot, uint64_t offset, uint64_t size, uint32_t *checksum)
{
    for (uint64_t done = 0, part; done < size; done += part) {
        part = size - done < sizeof snapshot->bytes ? size - done : sizeof snapshot->bytes;
        snapshot_read(snapshot, SNAPSHOT_ORIGINAL, offset + done, snapshot->bytes, part);
        if (checksum)
            *checksum = checksum_bytes(*checksum, snapshot->bytes, part);
        if (!snapshot->write(snapshot, offset + done, snapshot->bytes, part))
            return false;
    }
    return true;
}

static bool snapshot_copy_once(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    return snapshot_word(snapshot, SNAPSHOT_COPY, offset) != 0 ||
           snapshot_copy_bytes(snapshot, offset, chunk->size, NULL);
}

static bool snapshot_status(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    return chunk->kind != CHUNK_IMAGE || snapshot_copy_once(snapshot, offset, chunk);
}

/* A block that is sealed while we copy it is found among the sealed ones instead. */
static bool snapshot_buffer(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk,
                            bool events_only)
{
    uint64_t body = offset + sizeof *chunk;
    struct buffer_header header;
    if (chunk->kind != CHUNK_BUFFER || snapshot_word(snapshot, SNAPSHOT_COPY, offset) != 0)
        return true;
    for (int attempt = 0, is_whole = false; !is_whole && attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        snapshot_read(snapshot, SNAPSHOT_ORIGINAL, body, &header, sizeof header);
        uint64_t fill = header.fill;
        if (events_only && (fill == 0 || header.block.channel != CHANNEL_EVENTS))
            return true;
        uint32_t checksum = checksum_bytes(CHECKSUM_SEED, &header.block, sizeof header.block);
        if ((uint32_t)fill < chunk->size &&
            !snapshot_copy_bytes(snapshot, body + sizeof header, (uint32_t)fill, &checksum))
            return false;
        uint64_t count_now = snapshot_word(snapshot, SNAPSHOT_ORIGINAL, body);
        if (count_now != header.sealed_count) {
            header.sealed_count = count_now;
            header.fill = fill = 0;
        }
        is_whole = fill == 0 || checksum == fill >> 32;
    }
    return snapshot->write(snapshot, body, &header, sizeof header) &&
           snapshot->write(snapshot, offset, chunk, sizeof *chunk);
}

static bool snapshot_event_buffer(struct snapshot *snapshot, uint64_t offset,
                                  const struct chunk_header *chunk)
{
    return snapshot_buffer(snapshot, offset, chunk, true);
}

static bool snapshot_other_buffer(struct snapshot *snapshot, uint64_t offset,
                                  const struct chunk_header *chunk)
{
    return snapshot_buffer(snapshot, offset, chunk, false);
}

/* Until the ring has been copied, the copy's tail holds the head as it was at the moment. */
static bool snapshot_ring_head(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    uint64_t status = offset + sizeof *chunk;
    if (chunk->kind != CHUNK_IMAGE || snapshot_word(snapshot, SNAPSHOT_COPY, offset) == 0)
        return true;
    uint64_t words[3];
    words[2] = snapshot_word(snapshot, SNAPSHOT_COPY, status + offsetof(struct image_status, ring_head));
    words[1] = snapshot_word(snapshot, SNAPSHOT_ORIGINAL, status + offsetof(struct image_status, ring_head));
    words[0] =
        snapshot_word(snapshot, SNAPSHOT_ORIGINAL, status + offsetof(struct image_status, ring_extents));
    return snapshot->write(snapshot, status + offsetof(struct image_status, ring_extents), words,
                           sizeof words);
}

/* The copy's counters stand still, so they get the checksum that a running process's cannot have. */
static bool snapshot_region(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    uint64_t headers = sizeof *chunk + sizeof(struct region_header);
    uint64_t field = offset + sizeof *chunk + offsetof(struct region_header, contents);
    uint32_t checksum = CHECKSUM_SEED;
    if (chunk->kind != CHUNK_REGION || chunk->size < headers ||
        snapshot_word(snapshot, SNAPSHOT_COPY, offset) != 0)
        return true;
    if (!snapshot_copy_bytes(snapshot, offset, headers, NULL) ||
        !snapshot_copy_bytes(snapshot, offset + headers, chunk->size - headers, &checksum))
        return false;
    uint64_t contents = guarded_pack(UINT64_C(1) << 32 | checksum);
    return snapshot_word(snapshot, SNAPSHOT_COPY, field) != guarded_pack(0) ||
           snapshot->write(snapshot, field, &contents, sizeof contents);
}

static bool snapshot_rest(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    if (chunk->kind == CHUNK_REGION)
        return snapshot_region(snapshot, offset, chunk);
    return chunk->kind == CHUNK_IMAGE || chunk->kind == CHUNK_BUFFER || chunk->kind == CHUNK_KEPT ||
           snapshot_copy_bytes(snapshot, offset, chunk->size, NULL);
}

static bool snapshot_ring_tail(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    uint64_t field = offset + sizeof *chunk + offsetof(struct image_status, ring_tail);
    if (chunk->kind != CHUNK_IMAGE || snapshot_word(snapshot, SNAPSHOT_COPY, offset) == 0)
        return snapshot_status(snapshot, offset, chunk);
    uint64_t head_then = guarded_value(snapshot_word(snapshot, SNAPSHOT_COPY, field));
    uint64_t tail = snapshot_word(snapshot, SNAPSHOT_ORIGINAL, field);
    snapshot->was_overtaken = guarded_value(tail) > 0 && guarded_value(tail) >= head_then;
    return !snapshot->was_overtaken && snapshot->write(snapshot, field, &tail, sizeof tail);
}

/* After the tail: a block is kept before the tail passes it. */
static bool snapshot_kept(struct snapshot *snapshot, uint64_t offset, const struct chunk_header *chunk)
{
    return chunk->kind != CHUNK_KEPT || snapshot_copy_bytes(snapshot, offset, chunk->size, NULL);
}

bool snapshot_take(struct snapshot *snapshot, uint64_t ticks)
{
    snapshot_step *const steps[] = {snapshot_status,       snapshot_region,    snapshot_event_buffer,
                                    snapshot_other_buffer, snapshot_ring_head, snapshot_rest,
                                    snapshot_ring_tail,    snapshot_kept};
    snapshot->was_overtaken = false;
    snapshot->end = sizeof(struct file_header);
    for (size_t index = 0; index < sizeof steps / sizeof *steps; index++) {
        if (!snapshot_each_chunk(snapshot, steps[index]))
            return false;
    }
    struct chunk_header last = {
        .magic = CHUNK_MAGIC, .image_id = ticks, .size = sizeof last, .kind = CHUNK_SNAPSHOT};
    leading_checksum_store(&last.checksum, sizeof last - sizeof last.magic);
    struct file_header header;
    snapshot_read(snapshot, SNAPSHOT_ORIGINAL, 0, &header, sizeof header);
    header.allocated = header.committed = guarded_pack(snapshot->end + sizeof last);
    return snapshot->write(snapshot, snapshot->end, &last, sizeof last) &&
           snapshot->write(snapshot, 0, &header, sizeof header);
}
