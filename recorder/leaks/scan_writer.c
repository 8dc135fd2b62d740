#include "recorder/leaks/scan_writer.h"

#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/output.h"

enum {
    CHUNK_SIZE = 1 << 20,
    PIECE_SIZE = 1400,     /* fits the smallest usual buffer, so that a small scan takes little disk */
    RING_MARGIN_SHARE = 16 /* of the limit: for the block that is being filled, and for other threads */
};

struct kept_chunk {
    struct kept_chunk *next;
    size_t size;
    uint8_t bytes[];
};

struct position {
    uint64_t buffer, sequence, bytes;
};

static bool keep(struct scan_writer *writer, struct kept_bytes *kept, const void *bytes, size_t size)
{
    if (!kept->last || sizeof *kept->last + kept->last->size + size > CHUNK_SIZE) {
        struct kept_chunk *chunk = memory_allocate(CHUNK_SIZE);
        writer->lacks_memory |= !chunk;
        if (!chunk)
            return false;
        *(kept->last ? &kept->last->next : &kept->first) = chunk;
        kept->last = chunk;
    }
    memcpy(kept->last->bytes + kept->last->size, bytes, size);
    kept->last->size += size;
    kept->size += size;
    return true;
}

bool scan_writer_keep(void *context, enum scan_section section, const void *bytes, size_t size)
{
    struct scan_writer *writer = context;
    return keep(writer, &writer->sections[section], bytes, size);
}

void scan_writer_keep_position(void *context, uint32_t buffer, uint64_t sequence, uint32_t bytes)
{
    struct scan_writer *writer = context;
    keep(writer, &writer->positions, &(struct position){buffer, sequence, bytes}, sizeof(struct position));
}

static bool has_room(void)
{
    uint64_t limit = image_settings.max_size;
    return !limit || output_taken_here() < limit - limit / RING_MARGIN_SHARE;
}

static bool write_section(struct buffer *buffer, enum scan_section section, const struct kept_bytes *kept)
{
    uint64_t offset = 0;
    for (const struct kept_chunk *chunk = kept->first; chunk; chunk = chunk->next) {
        for (size_t done = 0, size; done < chunk->size; done += size, offset += size) {
            uint8_t head[2 * VARINT_MAX_SIZE];
            size_t head_size = (size_t)(put_varint(put_varint(head, section), offset) - head);
            size = chunk->size - done < PIECE_SIZE ? chunk->size - done : PIECE_SIZE;
            if (!has_room() ||
                !buffer_write_extended(buffer, LEAKS_PIECE, head, head_size, chunk->bytes + done, size))
                return false;
        }
    }
    return true;
}

/* Any failure but the ring's has stopped the image, and the reports tell of that. */
static bool write_kept(const struct scan_writer *writer)
{
    struct buffer *buffer = buffer_new(0);
    for (enum scan_section section = 0; section < SCAN_SECTION_COUNT; section++)
        if (!buffer || !write_section(buffer, section, &writer->sections[section]))
            return false;
    for (const struct kept_chunk *chunk = writer->positions.first; chunk; chunk = chunk->next) {
        const struct position *positions = (const struct position *)chunk->bytes;
        for (size_t i = 0; i < chunk->size / sizeof *positions; i++)
            DEFINITIONS_WRITE_FIELDS(LEAKS_POSITION, NULL, positions[i].buffer, positions[i].sequence,
                                     positions[i].bytes);
    }
    return true;
}

static void forget(struct kept_bytes *kept)
{
    for (struct kept_chunk *chunk = kept->first, *next; chunk; chunk = next) {
        next = chunk->next;
        memory_free(chunk, CHUNK_SIZE);
    }
}

void scan_writer_refuse(struct scan_outcome outcome)
{
    DEFINITIONS_WRITE_FIELDS(LEAKS_SCAN, NULL, clock_ticks(), outcome.refusal, (uint64_t)outcome.error, 0, 0,
                             0, 0);
}

void scan_writer_finish(struct scan_writer *writer, struct scan_outcome outcome, uint32_t flags)
{
    if (!outcome.refusal && writer->lacks_memory)
        outcome.refusal = SCAN_REFUSED_NO_MEMORY;
    if (!outcome.refusal && !write_kept(writer))
        outcome.refusal = SCAN_REFUSED_NO_ROOM;
    if (outcome.refusal)
        scan_writer_refuse(outcome);
    else
        DEFINITIONS_WRITE_FIELDS(
            LEAKS_SCAN, NULL, writer->ticks, SCAN_DONE, 0, flags, writer->sections[SECTION_FACTS].size,
            writer->sections[SECTION_POINTERS].size, writer->sections[SECTION_BLOCKS].size);
    for (enum scan_section section = 0; section < SCAN_SECTION_COUNT; section++)
        forget(&writer->sections[section]);
    forget(&writer->positions);
}
