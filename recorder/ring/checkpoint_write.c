#include "recorder/ring/checkpoint_write.h"

#include <errno.h>

#include "recorder/capture/clock.h"
#include "recorder/format/chunk_check.h"
#include "recorder/image/image.h"
#include "recorder/os/memory.h"
#include "recorder/output/output.h"
#include "recorder/ring/heap_encode.h"
#include "recorder/ring/history.h"
#include "recorder/ring/state.h"
#include "recorder/ring/stream.h"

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
    return totals_count(&ring.totals) * writer.bytes_per_entry;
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

static uint8_t *put_totals(uint8_t *next)
{
    const struct totals_entry *first = ring.totals.entries, *end = first + totals_count(&ring.totals);
    size_t functions = 0;
    for (const struct totals_entry *entry = first; entry < end; entry++) {
        if (entry->key & TOTALS_FUNCTION)
            functions++;
        else
            next = heap_encode_stack(next, entry);
    }
    *next++ = 0;
    next = put_varint(next, functions);
    for (const struct totals_entry *entry = first; functions > 0 && entry < end; entry++) {
        if (!(entry->key & TOTALS_FUNCTION))
            continue;
        const int64_t numbers[] = {entry->call.calls, entry->call.returns, entry->call.total_ticks,
                                   entry->call.self_ticks};
        next = put_varint(next, (uint32_t)entry->key);
        for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++)
            next = put_varint(next, zigzag_encode(numbers[index]));
    }
    return next;
}

bool checkpoint_write(void)
{
    size_t entries = totals_count(&ring.totals);
    size_t room = sizeof(struct chunk_header) + (8 + 3 * writer.buffer_capacity) * VARINT_MAX_SIZE +
                  history_size() + entries * HEAP_ENCODE_MAX_SIZE;
    struct chunk_header *chunk = memory_allocate(room);
    if (!chunk)
        return output_fail(-ENOMEM);
    uint8_t *body = (uint8_t *)(chunk + 1);
    uint8_t *next = put_varint(put_varint(body + sizeof(uint32_t), clock_ticks_after()), ring.resets);
    next = put_varint(put_varint(next, (uint64_t)ring.live.peak_bytes), ring.live.peak_ticks);
    uint8_t *totals = history_write(put_buffers(next));
    next = put_totals(totals);
    if (entries > 0 && (uint64_t)(next - totals) > entries * writer.bytes_per_entry)
        writer.bytes_per_entry = (uint64_t)(next - totals) / entries + 1;
    leading_checksum_store(body, (size_t)(next - body));
    size_t size = (size_t)(next - (uint8_t *)chunk);
    output_label_chunk(chunk, (enum chunk_kind)CHUNK_CHECKPOINT, 0, size);
    bool is_written = stream_append(chunk, size);
    memory_free(chunk, room);
    return is_written;
}
