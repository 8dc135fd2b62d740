#include "decoder/read/store/block_index.h"

#include <inttypes.h>

#include "decoder/base/compare.h"
#include "decoder/read/store/kept_blocks.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"

enum { READ_ATTEMPTS = 16, FRAME_MAX_BYTES = BLOCK_MAX_RECORD_BYTES + (1 << 20) };

#define COUNT_UNKNOWN UINT64_MAX

struct buffer_state {
    uint32_t number;
    uint64_t sealed_count; /* or COUNT_UNKNOWN */
    bool is_complete;      /* nothing later of it is wanted */
    uint64_t found;        /* sealed blocks */
    struct block open;     /* if open.is_open */
};

struct indexer {
    struct run_image *image;
    GArray *buffers; /* struct buffer_state */
    struct number_map buffer_indexes;
    GArray *sealed; /* struct block */
};

const char *block_loss_warning(enum block_channel channel)
{
    return channel == CHANNEL_DEFINITIONS ? "some stacks and names are unknown"
                                          : "events are missing, so blocks that were freed may show as leaks";
}

static struct buffer_state *buffer_numbered(struct indexer *indexer, uint32_t number)
{
    uint32_t index = number_map_get(&indexer->buffer_indexes, number);
    if (!index) {
        struct buffer_state unknown = {.number = number, .sealed_count = COUNT_UNKNOWN};
        g_array_append_val(indexer->buffers, unknown);
        number_map_put(&indexer->buffer_indexes, number, index = indexer->buffers->len);
    }
    return &g_array_index(indexer->buffers, struct buffer_state, index - 1);
}

/* Reads a buffer's header, and its records if they may be overwritten. False if they do not agree. */
static bool read_buffer(const struct run_image *image, const struct chunk *chunk, struct buffer_state *buffer)
{
    const struct storage *storage = &image->file->storage;
    struct buffer_header header = {0};
    uint64_t sealed_count;
    storage_read(storage, chunk_body(chunk), &header, sizeof header);
    if (chunk_body_size(chunk) < sizeof header || !guarded_unpack(header.sealed_count, &sealed_count))
        return false;
    buffer->sealed_count = sealed_count;
    uint64_t fill = header.fill;
    uint32_t size = (uint32_t)fill, checksum = (uint32_t)(fill >> 32);
    if (fill == 0)
        return true;
    if (size > MIN(chunk_body_size(chunk) - sizeof header, BLOCK_MAX_RECORD_BYTES) ||
        size > image->file->size)
        return false;
    g_autofree uint8_t *records = g_malloc(size + 1);
    if (storage_read(storage, chunk_body(chunk) + sizeof header, records, size) < size ||
        checksum !=
            checksum_bytes(checksum_bytes(CHECKSUM_SEED, &header.block, sizeof header.block), records, size))
        return false;
    if (header.block.sequence != sealed_count)
        return header.block.sequence < sealed_count;
    buffer->open = (struct block){
        .storage = storage,
        .position = chunk->position,
        .stored_bytes = size,
        .record_bytes = size,
        .buffer = buffer->number,
        .is_open = true,
        .checksum = checksum,
        .copy = image->is_running ? g_steal_pointer(&records) : NULL,
        .header = header.block,
    };
    return true;
}

static void drop_open_block(struct buffer_state *buffer)
{
    g_free(buffer->open.copy);
    buffer->open = (struct block){0};
}

/* A running thread may seal its block while we read it. The count tells. */
static bool snapshot_buffer(const struct run_image *image, const struct chunk *chunk,
                            struct buffer_state *buffer)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        drop_open_block(buffer);
        bool agrees = read_buffer(image, chunk, buffer);
        if (!image->is_running)
            return agrees;
        uint64_t word = 0, count_now;
        storage_read(&image->file->storage, chunk_body(chunk), &word, sizeof word);
        if (!guarded_unpack(word, &count_now))
            continue;
        if (count_now > buffer->sealed_count) {
            drop_open_block(buffer);
            buffer->sealed_count = count_now;
            return true;
        }
        if (agrees)
            return true;
    }
    return false;
}

/* A running image is read twice: events first, so that the definitions have all that they refer to. */
static void snapshot_buffers(struct indexer *indexer, bool is_last_pass)
{
    struct run_image *image = indexer->image;
    for (unsigned index = 0; index < image->chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(image->chunks, struct chunk, index);
        if (chunk->header.kind != CHUNK_BUFFER)
            continue;
        struct buffer_state *buffer = buffer_numbered(indexer, chunk->header.number);
        if (buffer->is_complete)
            continue;
        bool agrees = snapshot_buffer(image, chunk, buffer);
        buffer->is_complete =
            is_last_pass || (buffer->open.is_open && buffer->open.header.channel == CHANNEL_EVENTS);
        if (!agrees && is_last_pass)
            image_add_damage(image,
                             "the open block of buffer %" PRIu32 " at offset %" PRIu64 " is damaged; %s",
                             buffer->number, chunk->position, block_loss_warning(CHANNEL_EVENTS));
    }
}

static void collect_sealed(const struct run_image *image, const struct storage *storage, const GArray *chunks,
                           GArray *blocks)
{
    for (unsigned index = 0; index < chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, index);
        uint64_t size = chunk_body_size(chunk);
        if (chunk->header.kind != CHUNK_BLOCK || chunk->header.image_id != image->id ||
            size < sizeof chunk->sealed || size > FRAME_MAX_BYTES)
            continue;
        /* Under a ring, an event block outside it is a piece of an extent that has lost its header. */
        if (image->ring && storage == &image->file->storage && chunk->sealed.block.channel == CHANNEL_EVENTS)
            continue;
        struct block block = {
            .storage = storage,
            .position = chunk->position,
            .stored_bytes = (uint32_t)size,
            .record_bytes = chunk->sealed.record_bytes,
            .buffer = chunk->header.number,
            .header = chunk->sealed.block,
        };
        g_array_append_val(blocks, block);
    }
}

static int compare_by_buffer(const void *first, const void *second)
{
    const struct block *a = first, *b = second;
    return a->buffer != b->buffer ? COMPARE(a->buffer, b->buffer)
                                  : COMPARE(a->header.sequence, b->header.sequence);
}

static int compare_by_lane(const void *first, const void *second)
{
    const struct block_header *a = &((const struct block *)first)->header;
    const struct block_header *b = &((const struct block *)second)->header;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->level != b->level ? COMPARE(a->level, b->level) : COMPARE(a->order, b->order);
}

static bool is_wanted(const struct run_image *image, const struct block_header *header)
{
    return header->channel == CHANNEL_DEFINITIONS ||
           (control_resets_of(header->control) == control_resets_of(image->state.control) &&
            header->start.ticks <= image->cut_ticks);
}

static void keep_block(struct run_image *image, struct block *block)
{
    const struct block_header *header = &block->header;
    block->thread = NO_THREAD;
    if (is_wanted(image, header))
        g_array_append_vals(header->channel == CHANNEL_DEFINITIONS ? image->definitions : image->blocks,
                            block, 1);
    else
        g_free(block->copy);
}

static bool is_in_checkpoint(const struct run_image *image, const struct block *block)
{
    return block->header.channel == CHANNEL_EVENTS &&
           block->header.sequence < ring_covered_blocks(image->ring, block->buffer).before_sequence;
}

static void keep_sealed(struct indexer *indexer)
{
    struct run_image *image = indexer->image;
    g_array_sort(indexer->sealed, compare_by_buffer);
    for (unsigned index = 0; index < indexer->sealed->len; index++) {
        struct block *block = block_at(indexer->sealed, index);
        struct buffer_state *buffer = buffer_numbered(indexer, block->buffer);
        /* A block that is not counted yet is still in its buffer, and this copy may be half written. */
        if (block->header.sequence >= buffer->sealed_count || is_in_checkpoint(image, block) ||
            (index > 0 && compare_by_buffer(block - 1, block) == 0))
            continue;
        buffer->found++;
        keep_block(image, block);
    }
}

static void keep_open_and_check_counts(struct indexer *indexer, uint64_t buffer_count)
{
    struct run_image *image = indexer->image;
    uint64_t buffers_found = 0, blocks_missing = 0, blocks_sealed = 0;
    for (unsigned index = 0; index < indexer->buffers->len; index++) {
        struct buffer_state *buffer = &g_array_index(indexer->buffers, struct buffer_state, index);
        if (buffer->open.is_open && !is_in_checkpoint(image, &buffer->open))
            keep_block(image, &buffer->open);
        else
            drop_open_block(buffer);
        if (!buffer->is_complete || buffer->sealed_count == COUNT_UNKNOWN)
            continue;
        buffers_found++;
        uint64_t found = buffer->found + ring_covered_blocks(image->ring, buffer->number).count;
        blocks_missing += buffer->sealed_count - MIN(found, buffer->sealed_count);
        blocks_sealed += buffer->sealed_count;
    }
    if (blocks_missing > 0)
        image_add_missing(image, blocks_missing, blocks_sealed, "sealed blocks",
                          block_loss_warning(CHANNEL_EVENTS));
    if (buffers_found < buffer_count)
        image_add_missing(image, buffer_count - buffers_found, buffer_count, "buffers",
                          block_loss_warning(CHANNEL_EVENTS));
}

static void index_regions(struct run_image *image, uint64_t region_count)
{
    run_file_index_regions(image);
    /* It may have ended, and packed its regions, while the file was being scanned. */
    if (image->is_running && image->image.regions->len < region_count) {
        run_file_rescan(image->file);
        run_file_index_regions(image);
    }
    uint64_t found = image->image.regions->len;
    if (found < region_count)
        image_add_missing(image, region_count - found, region_count, "regions", "their counts are left out");
}

static void free_copies(GArray *blocks)
{
    for (unsigned index = 0; index < blocks->len; index++)
        g_free(block_at(blocks, index)->copy);
    g_array_set_size(blocks, 0);
}

void block_index_clear(struct run_image *image)
{
    free_copies(image->blocks);
    free_copies(image->definitions);
    g_clear_pointer(&image->ring, ring_free);
}

/* False if a running image's ring overtook the moment that was being read. */
static bool take_snapshot(struct indexer *indexer, bool is_last_attempt)
{
    struct run_image *image = indexer->image;
    run_file_read_state(image);
    struct image_state at_first = image->state;
    if (image->is_running) {
        run_file_rescan(image->file);
        snapshot_buffers(indexer, false);
        run_file_rescan(image->file);
    }
    snapshot_buffers(indexer, true);
    if (image->is_running) {
        run_file_read_state(image);
        image->state.control = at_first.control;
        image->state.forks_recorded = at_first.forks_recorded;
        run_file_rescan(image->file);
    }

    g_autoptr(GArray) ring_chunks = g_array_new(false, false, sizeof(struct chunk));
    if (!ring_open(image, ring_chunks)) {
        if (!is_last_attempt)
            return false;
        problems_add_loss(&image->image.recording->problems,
                          "%s: its ring goes round faster than it can be read; raise LIBTRACE_MAX_SIZE",
                          image->image.path);
    }
    collect_sealed(image, &image->file->storage, image->chunks, indexer->sealed);
    if (image->ring)
        collect_sealed(image, &image->ring->storage, ring_chunks, indexer->sealed);
    keep_sealed(indexer);
    keep_open_and_check_counts(indexer, at_first.buffer_count);
    index_regions(image, at_first.region_count);
    return true;
}

/* Without its identity an image still has its events, and their blocks say whose they are. */
static void guess_identity(struct run_image *image)
{
    struct image_identity *identity = &image->image.identity;
    image_add_damage(image, "the description of a process, at offset %" PRIu64 ", is damaged",
                     image->status_offset ? image->status_offset : image->file->first_unreadable);
    image->run->has_unknown_image = true;
    for (unsigned index = 0; index < image->blocks->len; index++) {
        const struct block_header *header = &block_at(image->blocks, index)->header;
        if (index == 0 || header->start.ticks < identity->start.ticks) {
            identity->start = header->start;
            identity->pid = header->pid;
        }
    }
}

/* One that the checkpoint does not cover is still in the stream. */
static void index_all_blocks(struct run_image *image)
{
    GArray *blocks = image->all_blocks;
    if (image->ring && image->ring->checkpoint) {
        g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(struct chunk));
        kept_blocks_find(image, chunks);
        collect_sealed(image, &image->ring->kept, chunks, blocks);
    }
    for (unsigned index = blocks->len; index-- > 0;) {
        struct block *block = block_at(blocks, index);
        block->is_kept = true;
        if (!is_in_checkpoint(image, block) || !is_wanted(image, &block->header))
            g_array_remove_index_fast(blocks, index);
    }
    g_array_append_vals(blocks, image->blocks->data, image->blocks->len);
    g_array_sort(blocks, compare_by_lane);
}

void block_index_build(struct run_image *image)
{
    for (int attempt = 1, done = false; !done; attempt++) {
        if (attempt > 1)
            image->cut_ticks = timebase_ticks_now(image->run->has_kernel_clock);
        struct indexer indexer = {
            .image = image,
            .buffers = g_array_new(false, false, sizeof(struct buffer_state)),
            .sealed = g_array_new(false, false, sizeof(struct block)),
        };
        done = take_snapshot(&indexer, attempt == READ_ATTEMPTS);
        for (unsigned index = 0; !done && index < indexer.buffers->len; index++)
            drop_open_block(&g_array_index(indexer.buffers, struct buffer_state, index));
        if (!done)
            block_index_clear(image);
        g_array_unref(indexer.sealed);
        g_array_unref(indexer.buffers);
        number_map_deinit(&indexer.buffer_indexes);
    }
    g_array_sort(image->blocks, compare_by_lane);
    index_all_blocks(image);
    if (image->image.identity.pid == 0)
        guess_identity(image);
}
