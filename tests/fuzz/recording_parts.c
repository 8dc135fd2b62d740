#include "tests/fuzz/recording_parts.h"

#include <zstd.h>

#include "decoder/base/cursor.h"
#include "decoder/symbols/search.h"
#include "recorder/base/checksum.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/format/ring_records.h"
#include "tests/fuzz/scratch.h"

enum part_kind {
    PART_IMAGE,
    PART_STATUS_WORDS,
    PART_DEFINITIONS,
    PART_EVENTS,
    PART_OPEN_EVENTS,
    PART_REGION, /* struct region_header, and the data */
    PART_CHECKPOINT,
    PART_RING_BLOCK,
    PART_RAW,
    PART_PACKED_REGION,
    PART_BLOCK,     /* struct block_header, and records; the number's top two bits are an enum block_home */
    PART_SIDE_FILE, /* the number is an enum side_file */
    PART_COMMAND,
    PART_KIND_COUNT
};

enum block_home { HOME_FILE, HOME_RING, HOME_KEPT, HOME_BUFFER };

enum side_file { SIDE_LAYOUT, SIDE_TOTALS, SIDE_DELETED, SIDE_ATTACHED, SIDE_PROJECT, SIDE_FILE_COUNT };

enum {
    RING_START = 64, /* a tail above 0 asks for a checkpoint */
    STATUS_WORDS = (offsetof(struct image_status, reserved) - offsetof(struct image_status, buffer_count)) / 8
};

struct maker {
    const char *folder;
    GByteArray *file, *ring, *kept;
    unsigned kept_count, command;
    uint64_t image_id, sequence;
    size_t status_offset;
};

static void take(struct cursor *bytes, void *into, size_t size)
{
    cursor_read(bytes, into, MIN(size, cursor_left(bytes)));
}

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
    uint64_t count = guarded_pack(maker->kept_count);
    if (maker->kept_count)
        add_chunk(maker, maker->file, CHUNK_KEPT, 0, &count, sizeof count, maker->kept->data,
                  maker->kept->len);
    g_byte_array_set_size(maker->kept, maker->kept_count = 0);
    memset(g_byte_array_set_size(maker->ring, RING_START)->data, 0, RING_START);
}

static void add_image(struct maker *maker, struct cursor *bytes)
{
    end_image(maker);
    struct image_status status = {
        .identity = {.pid = 1, .recorded = UINT32_MAX, .parent_image_id = maker->image_id}};
    take(bytes, &status.identity, sizeof status.identity);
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

static void add_sealed(struct maker *maker, GByteArray *out, uint8_t number, struct block_header block,
                       const struct cursor *records)
{
    size_t size = cursor_left(records);
    struct sealed_header sealed = {.record_bytes = size, .block = block};
    g_autofree void *frame = g_malloc(ZSTD_compressBound(size));
    size_t frame_size = ZSTD_compress(frame, ZSTD_compressBound(size), records->next, size, 1);
    add_checked_chunk(maker, out, CHUNK_BLOCK, number, &sealed, sizeof sealed, frame, frame_size);
}

static void add_open(struct maker *maker, uint8_t number, struct block_header block,
                     const struct cursor *records)
{
    size_t size = cursor_left(records);
    struct buffer_header header = {.block = block};
    uint32_t checksum = checksum_bytes(CHECKSUM_SEED, &header.block, sizeof header.block);
    header.sealed_count = guarded_pack(header.block.sequence);
    header.fill = (uint64_t)checksum_bytes(checksum, records->next, size) << 32 | size;
    add_chunk(maker, maker->file, CHUNK_BUFFER, number, &header, sizeof header, records->next, size);
}

static void add_block(struct maker *maker, enum block_home home, uint8_t number, struct cursor *bytes)
{
    GByteArray *homes[] = {[HOME_FILE] = maker->file, [HOME_RING] = maker->ring, [HOME_KEPT] = maker->kept};
    struct block_header block = {0};
    take(bytes, &block, sizeof block);
    maker->kept_count += home == HOME_KEPT;
    if (home == HOME_BUFFER)
        add_open(maker, number, block, bytes);
    else
        add_sealed(maker, homes[home], number, block, bytes);
}

static void add_region(struct maker *maker, enum chunk_kind kind, uint8_t number, struct cursor *bytes)
{
    struct region_header header = {0};
    take(bytes, &header, sizeof header);
    uint64_t checksum = checksum_bytes(CHECKSUM_SEED, bytes->next, cursor_left(bytes));
    header.contents = guarded_pack(header.contents >> 48 ? UINT64_C(1) << 32 | checksum : 0);
    leading_checksum_store(&header, offsetof(struct region_header, contents));
    add_chunk(maker, maker->file, kind, number, &header, sizeof header, bytes->next, cursor_left(bytes));
}

/* A layout's key comes before its file. */
static void add_side_file(const struct maker *maker, enum side_file kind, struct cursor *bytes)
{
    unsigned long long key = 0;
    take(bytes, &key, kind == SIDE_LAYOUT ? sizeof key : 0);
    g_autofree char *layout = g_strdup_printf(LAYOUT_FILE_NAME, key);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, FIXTURE_FOLDER, -1);
    g_autofree char *project = g_strconcat(PACK_FOLDER "/", digest, ".project", NULL);
    const char *names[] = {layout, RING_TOTALS_FILE, RING_DELETED_FILE, ATTACHED_FILE, project};
    size_t size = cursor_left(bytes);
    g_autofree uint8_t *contents = g_memdup2(bytes->next, size);
    if (kind <= SIDE_TOTALS && size >= sizeof(uint32_t))
        leading_checksum_store(contents, size);
    scratch_write(maker->folder, names[kind], contents, size);
}

static void add_part(struct maker *maker, enum part_kind kind, uint8_t number, struct cursor *bytes)
{
    uint64_t value = 0;
    if (kind == PART_IMAGE)
        add_image(maker, bytes);
    else if (kind == PART_STATUS_WORDS && cursor_read_varint(bytes, &value))
        (&status_of(maker)->buffer_count)[number % STATUS_WORDS] = guarded_pack(value & UINT64_MAX >> 16);
    else if (kind == PART_DEFINITIONS)
        add_sealed(maker, maker->file, number, next_block(maker, number, CHANNEL_DEFINITIONS), bytes);
    else if (kind == PART_EVENTS || kind == PART_RING_BLOCK)
        add_sealed(maker, kind == PART_EVENTS ? maker->file : maker->ring, number,
                   next_block(maker, number, CHANNEL_EVENTS), bytes);
    else if (kind == PART_OPEN_EVENTS)
        add_open(maker, number, next_block(maker, number, CHANNEL_EVENTS), bytes);
    else if (kind == PART_BLOCK)
        add_block(maker, number >> 6, number & 63, bytes);
    else if (kind == PART_REGION || kind == PART_PACKED_REGION)
        add_region(maker, kind == PART_REGION ? CHUNK_REGION : CHUNK_PACKED_REGION, number, bytes);
    else if (kind == PART_CHECKPOINT)
        add_checked_chunk(maker, maker->ring, CHUNK_CHECKPOINT, 0, &value, sizeof(uint32_t), bytes->next,
                          cursor_left(bytes));
    else if (kind == PART_SIDE_FILE)
        add_side_file(maker, number % SIDE_FILE_COUNT, bytes);
    else if (kind == PART_COMMAND)
        maker->command = number;
    else
        add_chunk(maker, maker->file, number & 7, number >> 3, bytes->next, cursor_left(bytes), NULL, 0);
}

unsigned recording_parts_write(const char *folder, const uint8_t *data, size_t size)
{
    g_autoptr(GByteArray) file = g_byte_array_new(), ring = g_byte_array_new(), kept = g_byte_array_new();
    struct maker maker = {.folder = folder, .file = file, .ring = ring, .kept = kept};
    struct file_header header = {
        .version = FORMAT_VERSION, .allocated = guarded_pack(0), .committed = guarded_pack(0)};
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    header.checksum =
        checksum_word(checksum_bytes(CHECKSUM_SEED, &header, offsetof(struct file_header, checksum)), 0);
    g_byte_array_append(maker.file, (const uint8_t *)&header, sizeof header);
    struct cursor input = cursor_over(data, size, NULL), nothing = cursor_over(data, 0, NULL);
    if (size < 4 || data[0] != PART_IMAGE)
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
    scratch_write(folder, "1-1" IMAGE_FILE_SUFFIX, file->data, file->len);
    return maker.command;
}
