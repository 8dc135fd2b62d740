#include "decoder/read/store/ring_stream.h"

#include <inttypes.h>

#include "decoder/read/bookmark.h"
#include "decoder/read/store/run_file.h"

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    struct ring_facts *facts = decoder->image->families[FAMILY_RING];
    if (kind != RING_SAMPLING || decoder->channel != CHANNEL_DEFINITIONS)
        return true;
    if (!cursor_read_varint(fields, &facts->sampling_ticks) ||
        !cursor_read_varint(fields, &facts->sampling_interval))
        return error_at(fields, "a ring's sampling record is cut short");
    BLOCK_DESCRIBE(decoder, "the ring went over to sampling, one in %" PRIu64 " bytes",
                   facts->sampling_interval);
    return true;
}

const struct family ring_family = {
    .first_extended = EXTENDED_RING,
    .end_extended = 128,
    .image_state_size = sizeof(struct ring_facts),
    .decode_extended = decode_extended,
};

void ring_free(struct ring *ring)
{
    g_free(ring->storage.copy);
    g_free(ring->kept.copy);
    g_array_unref(ring->checkpoints);
    g_clear_pointer(&ring->checkpoint, checkpoint_free);
    g_array_unref(ring->events);
    g_ptr_array_unref(ring->summaries);
    g_free(ring);
}

struct covered_blocks ring_covered_blocks(const struct ring *ring, uint32_t buffer)
{
    const struct checkpoint *checkpoint = ring ? ring->checkpoint : NULL;
    uint32_t index = checkpoint ? number_map_get(&checkpoint->buffers, buffer) : 0;
    return index ? g_array_index(checkpoint->covered_blocks, struct covered_blocks, index - 1)
                 : (struct covered_blocks){0};
}

/* False if the status and the extents that are left cannot be of one ring. */
static bool find_extents(const struct run_image *image, struct storage *storage)
{
    const struct image_state *state = &image->state;
    for (unsigned index = 0; index < image->chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(image->chunks, struct chunk, index);
        if (chunk->header.kind == CHUNK_RING && chunk->header.number < RING_MAX_EXTENTS) {
            storage->extent_size = chunk_body_size(chunk);
            storage->extents[chunk->header.number] = chunk_body(chunk);
        }
    }
    storage->extent_count = state->ring_extents;
    return storage->extent_size > 0 && state->ring_extents > 0 && state->ring_extents <= RING_MAX_EXTENTS &&
           state->ring_head - state->ring_tail <= storage->extent_size * storage->extent_count;
}

/* Returns where the part of the ring that was not overwritten meanwhile starts. */
static uint64_t copy_stream(struct run_image *image, uint64_t start, uint64_t head)
{
    struct storage *storage = &image->ring->storage;
    uint8_t *copy = g_malloc(head - start + 1);
    storage_read(storage, start, copy, head - start);
    storage->copy = copy;
    storage->copy_start = start;
    storage->copy_size = head - start;
    struct image_state state = image->state;
    run_file_read_state(image);
    uint64_t tail = MAX(state.ring_tail, image->state.ring_tail);
    image->state = state;
    return tail;
}

/* Any checkpoint will do for the totals; a later one only leaves fewer single events. */
static void choose_checkpoint(struct run_image *image, const GArray *chunks, uint64_t tail)
{
    struct ring *ring = image->ring;
    for (unsigned index = 0; index < chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, index);
        if (chunk->header.kind != CHUNK_CHECKPOINT || chunk->header.image_id != image->id)
            continue;
        g_array_append_vals(ring->checkpoints, chunk, 1);
        if (tail > 0 && !ring->checkpoint && (ring->checkpoint = checkpoint_read(&ring->storage, chunk)) &&
            chunk->position != tail)
            image_add_damage(image,
                             "the ring's checkpoint at offset %" PRIu64 " is damaged; a later one is used",
                             storage_file_offset(&ring->storage, tail));
    }
}

static uint64_t first_unread_block(const struct run_image *image, struct marked_image *marked,
                                   const GArray *chunks, uint64_t head)
{
    for (unsigned index = 0; index < chunks->len; index++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, index);
        const struct block_header *block = &chunk->sealed.block;
        if (chunk->header.kind == CHUNK_BLOCK &&
            control_resets_of(block->control) == control_resets_of(image->state.control) &&
            block->sequence >= marked_image_buffer(marked, chunk->header.number)->start.sequence)
            return chunk->position;
    }
    return head;
}

/* Under a bookmark, the headers and the checkpoint are read in place. False, with nothing done, if there is
 * none, or the ring's tail has moved meanwhile so that they may have been overwritten. */
static bool copy_unread_blocks(struct run_image *image, uint64_t tail, uint64_t head, GArray *chunks)
{
    struct ring *ring = image->ring;
    struct marked_image *marked = bookmark_find_image(image->image.recording->bookmark, image->id);
    if (!marked)
        return false;
    bool is_whole = chunk_scan(&ring->storage, tail, head, chunks).first >= head;
    const struct chunk *first = chunks->len > 0 ? &g_array_index(chunks, struct chunk, 0) : NULL;
    if (is_whole && tail > 0)
        is_whole = first && first->header.kind == CHUNK_CHECKPOINT && first->header.image_id == image->id &&
                   (ring->checkpoint = checkpoint_read(&ring->storage, first));
    if (is_whole && copy_stream(image, first_unread_block(image, marked, chunks, head), head) == tail)
        return true;
    g_array_set_size(chunks, 0);
    g_clear_pointer(&ring->checkpoint, checkpoint_free);
    g_clear_pointer(&ring->storage.copy, g_free);
    return false;
}

bool ring_open(struct run_image *image, GArray *chunks)
{
    uint64_t tail = image->state.ring_tail, head = image->state.ring_head;
    if (head == 0)
        return true;
    struct ring *ring = image->ring = g_new(struct ring, 1);
    *ring = (struct ring){
        .storage = {.path = image->file->storage.path},
        .checkpoints = g_array_new(false, false, sizeof(struct chunk)),
        .events = g_array_new(false, false, sizeof(struct event)),
        .summaries = g_ptr_array_new_with_free_func(g_free),
    };
    if (!find_extents(image, &ring->storage)) {
        if (!image->is_running)
            image_add_damage(image, "its ring cannot be found, so most of its events are missing");
        return !image->is_running;
    }
    /* What was cut off the file is not searched. */
    head = MIN(head, tail + RING_MAX_EXTENTS * image->file->size);
    if (!image->is_running || !copy_unread_blocks(image, tail, head, chunks)) {
        if (image->is_running)
            tail = copy_stream(image, tail, head);
        struct chunk_gaps gaps = chunk_scan(&ring->storage, tail, head, chunks);
        if (gaps.first < head && !image->file->first_unreadable)
            image->file->first_unreadable = storage_file_offset(&ring->storage, gaps.first);
        choose_checkpoint(image, chunks, tail);
    }
    if (image->is_running && tail > 0)
        return ring->checkpoint && checkpoint_ticks(ring->checkpoint) <= image->cut_ticks;
    if (tail > 0 && !ring->checkpoint)
        image_add_damage(image,
                         "the ring's checkpoint at offset %" PRIu64 " is damaged; all before it is missing",
                         storage_file_offset(&ring->storage, tail));
    return true;
}

static void describe_checkpoint(const struct checkpoint *checkpoint, struct inspector *inspector)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0; index < checkpoint->point_count; index++) {
        const struct heap_point *point = &checkpoint->points[index];
        for (unsigned at = 0; at < point->stacks->len; at++) {
            const struct stack_amounts *entry = &g_array_index(point->stacks, struct stack_amounts, at);
            g_string_printf(
                text, "at %" PRIu64 " ticks, stack id %" PRIu64 ": %.0f allocations, %.0f bytes, %.0f live",
                point->ticks, entry->stack, entry->amounts[AMOUNT_ALLOCATIONS], entry->amounts[AMOUNT_BYTES],
                entry->amounts[AMOUNT_LIVE_BYTES]);
            inspector->record(inspector, 0, text->str);
        }
    }
    for (unsigned at = 0; at < checkpoint->functions->len; at++) {
        const struct function_totals *totals =
            &g_array_index(checkpoint->functions, struct function_totals, at);
        g_string_printf(text,
                        "frame id %" PRIu64 ": %" PRId64 " calls, %" PRId64 " returns, %" PRId64 " ticks",
                        totals->function, totals->calls, totals->returns, totals->total_ticks);
        inspector->record(inspector, 0, text->str);
    }
}

void ring_inspect(const struct run_image *image, struct inspector *inspector)
{
    const struct ring *ring = image->ring;
    for (unsigned index = 0; ring && index < ring->checkpoints->len; index++) {
        const struct chunk *chunk = &g_array_index(ring->checkpoints, struct chunk, index);
        uint64_t offset = storage_file_offset(&ring->storage, chunk->position);
        inspector->block(inspector, &(struct stored_block){
                                        .file = image->image.path,
                                        .offset = offset,
                                        .stored_bytes = chunk_body_size(chunk),
                                        .record_bytes = chunk_body_size(chunk),
                                        .kind = "checkpoint",
                                        .process = image->image.process,
                                        .thread = NO_THREAD,
                                    });
        struct checkpoint *checkpoint = checkpoint_read(&ring->storage, chunk);
        if (!checkpoint)
            image_add_damage(image, "the ring's checkpoint at offset %" PRIu64 " is damaged", offset);
        else if (inspector->record)
            describe_checkpoint(checkpoint, inspector);
        g_clear_pointer(&checkpoint, checkpoint_free);
    }
}
