/* A native recording. Checksums would stop nearly every input at the door, so the input is a list of parts
 * that are given the right ones:
 *
 *   part := kind number size(2 bytes) bytes */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/heap/heap_profile.h"
#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/analysis/inventory.h"
#include "decoder/base/cursor.h"
#include "decoder/read/coverage/counts.h"
#include "decoder/read/inspector.h"
#include "decoder/read/open/recording_open.h"
#include "decoder/read/reader.h"
#include "recorder/base/checksum.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/format/ring_records.h"

enum part_kind {
    PART_IMAGE,
    PART_STATUS_WORDS,
    PART_DEFINITIONS,
    PART_EVENTS,
    PART_OPEN_EVENTS,
    PART_REGION,
    PART_CHECKPOINT,
    PART_RING_BLOCK,
    PART_RAW,
    PART_KIND_COUNT
};

enum {
    RING_START = 64, /* a tail above 0 asks for a checkpoint */
    STATUS_WORDS = (offsetof(struct image_status, reserved) - offsetof(struct image_status, buffer_count)) / 8
};

struct maker {
    GByteArray *file, *ring;
    uint64_t image_id, sequence;
    size_t status_offset;
};

static void add_chunk(const struct maker *maker, GByteArray *out, uint32_t kind, uint32_t number,
                      const void *head, size_t head_size, const void *tail, size_t tail_size)
{
    struct chunk_header chunk = {CHUNK_MAGIC, 0,     maker->image_id, sizeof chunk + head_size + tail_size,
                                 kind,        number};
    leading_checksum_store(&chunk.checksum, sizeof chunk - sizeof chunk.magic);
    g_byte_array_append(out, (const uint8_t *)&chunk, sizeof chunk);
    g_byte_array_append(out, head, head_size);
    g_byte_array_append(out, tail, tail_size);
    g_byte_array_append(out, (const uint8_t[CHUNK_ALIGNMENT]){0}, chunk_padded_size(chunk.size) - chunk.size);
}

static void add_checked_chunk(const struct maker *maker, GByteArray *out, uint32_t kind, uint32_t number,
                              const void *head, size_t head_size, const void *tail, size_t tail_size)
{
    size_t body = out->len + sizeof(struct chunk_header);
    add_chunk(maker, out, kind, number, head, head_size, tail, tail_size);
    leading_checksum_store(out->data + body, head_size + tail_size);
}

static struct image_status *status_of(const struct maker *maker)
{
    return (struct image_status *)(maker->file->data + maker->status_offset);
}

static void end_image(struct maker *maker)
{
    if (maker->ring->len > RING_START) {
        add_chunk(maker, maker->file, CHUNK_RING, 0, maker->ring->data, maker->ring->len, NULL, 0);
        status_of(maker)->ring_extents = guarded_pack(1);
        status_of(maker)->ring_head = guarded_pack(maker->ring->len);
        status_of(maker)->ring_tail = guarded_pack(RING_START);
    }
    memset(g_byte_array_set_size(maker->ring, RING_START)->data, 0, RING_START);
}

static void add_image(struct maker *maker, struct cursor *bytes)
{
    end_image(maker);
    struct image_status status = {
        .identity = {.pid = 1, .recorded = UINT32_MAX, .parent_image_id = maker->image_id}};
    cursor_read(bytes, &status.identity, MIN(sizeof status.identity, cursor_left(bytes)));
    leading_checksum_store(&status.identity, sizeof status.identity);
    for (size_t index = 0; index < STATUS_WORDS; index++)
        (&status.buffer_count)[index] = guarded_pack(0);
    maker->image_id++;
    maker->status_offset = maker->file->len + sizeof(struct chunk_header);
    add_chunk(maker, maker->file, CHUNK_IMAGE, 0, &status, sizeof status, NULL, 0);
}

static struct block_header next_block(struct maker *maker, uint8_t number, enum block_channel channel)
{
    uint64_t sequence = maker->sequence++;
    return (struct block_header){.sequence = sequence,
                                 .order = sequence,
                                 .thread = number & 7,
                                 .level = number >> 7,
                                 .channel = channel,
                                 .start.ticks = sequence * (number >> 3)};
}

static void add_sealed(struct maker *maker, GByteArray *out, uint8_t number, enum block_channel channel,
                       const struct cursor *records)
{
    size_t size = cursor_left(records);
    struct sealed_header sealed = {.record_bytes = size, .block = next_block(maker, number, channel)};
    g_autofree void *frame = g_malloc(ZSTD_compressBound(size));
    size_t frame_size = ZSTD_compress(frame, ZSTD_compressBound(size), records->next, size, 1);
    add_checked_chunk(maker, out, CHUNK_BLOCK, number, &sealed, sizeof sealed, frame, frame_size);
}

static void add_open(struct maker *maker, uint8_t number, const struct cursor *records)
{
    size_t size = cursor_left(records);
    struct buffer_header header = {.block = next_block(maker, number, CHANNEL_EVENTS)};
    uint32_t checksum = checksum_bytes(CHECKSUM_SEED, &header.block, sizeof header.block);
    header.sealed_count = guarded_pack(header.block.sequence);
    header.fill = (uint64_t)checksum_bytes(checksum, records->next, size) << 32 | size;
    add_chunk(maker, maker->file, CHUNK_BUFFER, number, &header, sizeof header, records->next, size);
}

static void add_region(struct maker *maker, uint8_t number, struct cursor *bytes)
{
    struct region_header header = {.kind = number & 31, .contents = guarded_pack(0)};
    cursor_read_varint(bytes, &header.labels[0]);
    cursor_read_varint(bytes, &header.labels[1]);
    leading_checksum_store(&header, offsetof(struct region_header, contents));
    add_chunk(maker, maker->file, CHUNK_REGION, number >> 5, &header, sizeof header, bytes->next,
              cursor_left(bytes));
}

static void add_part(struct maker *maker, enum part_kind kind, uint8_t number, struct cursor *bytes)
{
    uint64_t value = 0;
    if (kind == PART_IMAGE)
        add_image(maker, bytes);
    else if (kind == PART_STATUS_WORDS && cursor_read_varint(bytes, &value))
        (&status_of(maker)->buffer_count)[number % STATUS_WORDS] = guarded_pack(value & UINT64_MAX >> 16);
    else if (kind == PART_DEFINITIONS)
        add_sealed(maker, maker->file, number, CHANNEL_DEFINITIONS, bytes);
    else if (kind == PART_EVENTS || kind == PART_RING_BLOCK)
        add_sealed(maker, kind == PART_EVENTS ? maker->file : maker->ring, number, CHANNEL_EVENTS, bytes);
    else if (kind == PART_OPEN_EVENTS)
        add_open(maker, number, bytes);
    else if (kind == PART_REGION)
        add_region(maker, number, bytes);
    else if (kind == PART_CHECKPOINT)
        add_checked_chunk(maker, maker->ring, CHUNK_CHECKPOINT, 0, &value, sizeof(uint32_t), bytes->next,
                          cursor_left(bytes));
    else
        add_chunk(maker, maker->file, number & 7, number >> 3, bytes->next, cursor_left(bytes), NULL, 0);
}

static GByteArray *make_file(const uint8_t *data, size_t size)
{
    g_autoptr(GByteArray) ring = g_byte_array_new();
    struct maker maker = {.file = g_byte_array_new(), .ring = ring};
    struct file_header header = {
        .version = FORMAT_VERSION, .allocated = guarded_pack(0), .committed = guarded_pack(0)};
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    header.checksum =
        checksum_word(checksum_bytes(CHECKSUM_SEED, &header, offsetof(struct file_header, checksum)), 0);
    g_byte_array_append(maker.file, (const uint8_t *)&header, sizeof header);
    struct cursor input = cursor_over(data, size, NULL), nothing = cursor_over(data, 0, NULL);
    add_image(&maker, &nothing);
    for (struct {
             uint8_t kind, number;
             uint16_t size;
         } part;
         cursor_read(&input, &part, sizeof part);) {
        struct cursor bytes = cursor_over(input.next, MIN(part.size, cursor_left(&input)), NULL);
        cursor_skip(&input, cursor_left(&bytes));
        add_part(&maker, part.kind % PART_KIND_COUNT, part.number, &bytes);
    }
    end_image(&maker);
    return maker.file;
}

struct checker {
    const struct recording *recording;
    uint64_t time;
    unsigned ends;
};

/* What analyses rely on without looking. */
static void check_events(void *context, const struct event *events, size_t count)
{
    struct checker *checker = context;
    const struct recording *recording = checker->recording;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct event *event = events; event < events + count; event++) {
        bool has_stack = event->kind <= EVENT_UNMAP || event->kind == EVENT_HEAP_SUMMARY;
        if (event->time < checker->time || event->thread >= recording->threads->len ||
            recording_thread(recording, event->thread)->process != event->process ||
            event->stack >=
                (has_stack ? recording->interned.stacks->len : recording->interned.locations->len) ||
            event->origin >= recording->interned.stacks->len)
            abort();
        checker->time = event->time;
        checker->ends += event->kind == EVENT_PROCESS_END;
        event_describe(event, g_string_truncate(text, 0));
    }
}

static void ignore_block(struct inspector *inspector, const struct stored_block *block)
{
    (void)inspector, (void)block;
}

static void ignore_record(struct inspector *inspector, uint64_t offset, const char *text)
{
    (void)inspector, (void)offset, (void)text;
}

static void read_everything(struct recording *recording)
{
    struct checker checker = {.recording = recording};
    recording_stream(recording, check_events, &checker);
    if (checker.ends != recording->processes->len)
        abort();
    struct inventory inventory;
    inventory_take(&inventory, recording);
    inventory_deinit(&inventory);
    recording_inspect(recording, &(struct inspector){.block = ignore_block, .record = ignore_record});
    struct counts counts;
    counts_read(&counts, recording);
    counts_deinit(&counts);

    /* No module is to be looked for among this machine's files. */
    for (unsigned index = 0; index < recording->interned.modules->len; index++)
        *(struct module *)g_ptr_array_index(recording->interned.modules, index) = (struct module){.path = ""};
    const char *const none[] = {NULL};
    struct symbols_options options = {.symbol_paths = none, .pack_directories = none};
    struct symbols *symbols = symbols_open(&options, &recording->problems);
    struct error error;
    struct heap_profile *heap =
        heap_profile_build(recording, symbols, &(struct heap_options){.filters = none}, &error);
    g_clear_pointer(&heap, heap_profile_free);
    call_profile_free(call_profile_build(recording, symbols, &(struct call_options){.with_tree = true}));
    /* Without a tree, the calls come in runs. */
    call_profile_free(call_profile_build(recording, symbols, &(struct call_options){0}));
    symbols_close(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GByteArray) file = make_file(data, size);
    int descriptor = memfd_create("recording", MFD_CLOEXEC);
    if (write(descriptor, file->data, file->len) != (ssize_t)file->len)
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    struct error error;
    struct recording *recording =
        recording_open((const char *const[]){path}, 1, &(struct recording_options){0}, &error);
    if (!recording)
        abort();
    read_everything(recording);
    recording_close(recording);
    close(descriptor);
    return 0;
}
