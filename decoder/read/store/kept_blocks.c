#include "decoder/read/store/kept_blocks.h"

#include <inttypes.h>

#include "decoder/read/store/run_file.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"

static const struct chunk *find_area(const struct run_image *image)
{
    for (unsigned index = 0; index < image->chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(image->chunks, struct chunk, index);
        if (chunk->header.kind == CHUNK_KEPT && chunk->position < image->file->size)
            return chunk;
    }
    return NULL;
}

/* The writer may have replaced a block while it was being copied. */
static void drop_torn(const struct storage *storage, GArray *chunks)
{
    for (unsigned index = chunks->len; index-- > 0;) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, index);
        size_t size = MIN(chunk_body_size(chunk), BLOCK_MAX_RECORD_BYTES);
        g_autofree uint8_t *body = g_malloc(size + 1);
        if (size < sizeof chunk->sealed || storage_read(storage, chunk_body(chunk), body, size) < size ||
            !leading_checksum_holds(body, size))
            g_array_remove_index_fast(chunks, index);
    }
}

static void check_count(const struct run_image *image, const struct chunk *area, uint64_t found)
{
    uint64_t word = 0, count;
    storage_read(&image->file->storage, chunk_body(area), &word, sizeof word);
    if (!guarded_unpack(word, &count))
        image_add_damage(image, "the count of kept blocks at offset %" PRIu64 " is damaged",
                         chunk_body(area));
    else if (found < count)
        image_add_missing(image, count - found, count, "kept blocks",
                          "some of the slowest calls may be missing");
}

void kept_blocks_find(struct run_image *image, GArray *chunks)
{
    if (image->is_running)
        run_file_rescan(image->file);
    const struct chunk *area = find_area(image);
    if (!area)
        return;
    struct storage *storage = &image->ring->kept;
    uint64_t start = chunk_body(area), size = MIN(chunk_body_size(area), image->file->size);
    *storage = (struct storage){.path = image->file->storage.path};
    if (image->is_running) {
        uint8_t *copy = g_malloc(size + 1);
        storage->copy_size = storage_read(storage, start, copy, size);
        storage->copy_start = start;
        storage->copy = copy;
    }
    chunk_scan(storage, start + sizeof(guarded_word), start + size, chunks);
    if (image->is_running || image->file->snapshot_ticks)
        drop_torn(storage, chunks);
    else
        check_count(image, area, chunks->len);
}
