#include "recorder/store/ring/checkpoint.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/varint.h"
#include "recorder/format/ring_records.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/stream.h"
#include "recorder/store/ring/summary.h"

/* An entry grows with its numbers, so early checkpoints are a poor guide. Estimates take 9 bytes each. */
enum { LEAST_BYTES_PER_ENTRY = 10, LEAST_BYTES_PER_SAMPLED_ENTRY = 40, LEAST_BUFFERS = 16 };

struct covered {
    uint64_t before_sequence, count;
};

static struct {
    struct covered *buffers;
    size_t buffer_capacity;
    _Atomic uint64_t bytes_per_entry;
} writer;

void checkpoint_start(void)
{
    writer.buffers = NULL;
    writer.buffer_capacity = 0;
    writer.bytes_per_entry =
        image_settings.sample_interval ? LEAST_BYTES_PER_SAMPLED_ENTRY : LEAST_BYTES_PER_ENTRY;
}

void checkpoint_release(void)
{
    memory_free(writer.buffers, writer.buffer_capacity * sizeof *writer.buffers);
}

bool checkpoint_cover_block(uint32_t buffer_number, uint64_t sequence)
{
    if (buffer_number >= writer.buffer_capacity) {
        size_t capacity = 2 * (size_t)buffer_number + LEAST_BUFFERS;
        struct covered *larger = memory_allocate(capacity * sizeof *larger);
        if (!larger)
            return false;
        if (writer.buffers)
            memcpy(larger, writer.buffers, writer.buffer_capacity * sizeof *larger);
        memory_free(writer.buffers, writer.buffer_capacity * sizeof *larger);
        writer.buffers = larger;
        writer.buffer_capacity = capacity;
    }
    writer.buffers[buffer_number].before_sequence = sequence + 1;
    writer.buffers[buffer_number].count++;
    return true;
}

uint64_t checkpoint_entry_size(void)
{
    return writer.bytes_per_entry;
}

uint64_t checkpoint_expected_size(void)
{
    return summaries_entry_count() * writer.bytes_per_entry;
}

static uint8_t *put_buffers(uint8_t *next)
{
    size_t used = 0;
    for (size_t number = 0; number < writer.buffer_capacity; number++)
        used += writer.buffers[number].count > 0;
    next = put_varint(next, used);
    for (size_t number = 0; number < writer.buffer_capacity; number++) {
        struct covered covered = writer.buffers[number];
        if (covered.count > 0)
            next = put_varint(put_varint(put_varint(next, number), covered.before_sequence), covered.count);
    }
    return next;
}

static uint8_t *put_section(uint8_t *next, enum checkpoint_section section)
{
    FOR_EACH_SUMMARY(summary)
    next = (*summary)->write(next, section);
    return next;
}

bool checkpoint_write(uint32_t resets)
{
    size_t entries = summaries_entry_count();
    size_t capacity = sizeof(struct chunk_header) + (4 + 3 * writer.buffer_capacity) * VARINT_MAX_SIZE;
    FOR_EACH_SUMMARY(summary)
    capacity += (*summary)->most_bytes();
    struct chunk_header *chunk = memory_allocate(capacity);
    if (!chunk)
        return output_fail(-ENOMEM);
    uint8_t *body = (uint8_t *)(chunk + 1);
    uint8_t *next = put_varint(put_varint(body + sizeof(uint32_t), clock_ticks_after()), resets);
    uint8_t *totals = put_section(put_buffers(put_section(next, CHECKPOINT_PEAKS)), CHECKPOINT_HISTORY);
    next = put_section(totals, CHECKPOINT_TOTALS);
    if (entries > 0 && (uint64_t)(next - totals) > entries * writer.bytes_per_entry)
        writer.bytes_per_entry = (uint64_t)(next - totals) / entries + 1;
    leading_checksum_store(body, (size_t)(next - body));
    size_t size = (size_t)(next - (uint8_t *)chunk);
    output_label_chunk(chunk, CHUNK_CHECKPOINT, 0, size);
    bool is_written = stream_append(chunk, size);
    memory_free(chunk, capacity);
    return is_written;
}
