#include "decoder/read/native/resumption.h"

#include "decoder/read/bookmark.h"
#include "decoder/read/store/ring_stream.h"

/* The first readings of a young process may have had a rough rate, which then moves by more than one part in
 * this many. */
enum { RATE_AGREEMENT = 200 };

/* A new image starts after the blocks that its ring's summary stands for. False if one that is known has not
 * read them all. */
static bool pass_summarised_blocks(struct run_image *image)
{
    const struct checkpoint *checkpoint = image->ring ? image->ring->checkpoint : NULL;
    for (size_t slot = 0; checkpoint && slot < checkpoint->buffers.capacity; slot++) {
        if (!checkpoint->buffers.slots[slot].value)
            continue;
        uint32_t number = (uint32_t)checkpoint->buffers.slots[slot].key;
        struct marked_buffer *buffer = marked_image_buffer(image->marked, number);
        uint64_t sequence = ring_covered_blocks(image->ring, number).before_sequence;
        if (!image->is_resumed)
            buffer->start.sequence = buffer->reached.sequence = sequence;
        else if (buffer->start.sequence < sequence)
            return false;
    }
    return true;
}

void resumption_begin(struct run_image *image)
{
    struct bookmark *bookmark = image->image.recording->bookmark;
    if (!bookmark)
        return;
    uint64_t resets = control_resets_of(image->state.control), rate = image->run->timebase.rate;
    image->is_resumed = bookmark->is_set && (image->marked = bookmark_find_image(bookmark, image->id));
    if (!image->is_resumed) {
        image->marked = bookmark_add_image(bookmark, image->id);
        image->marked->resets = resets;
        image->marked->tick_rate = rate;
    }
    const struct marked_image *marked = image->marked;
    bool has_same_number = image->image.process < bookmark->images->len &&
                           g_ptr_array_index(bookmark->images, image->image.process) == marked;
    bool has_same_rate = MAX(rate, marked->tick_rate) - MIN(rate, marked->tick_rate) <= rate / RATE_AGREEMENT;
    bool goes_on = has_same_number && has_same_rate && marked->resets == resets;
    bookmark->is_stale |= !pass_summarised_blocks(image) || (bookmark->is_set && !goes_on);
    if (!image->is_resumed)
        return;
    /* Only the summary of its first opening has been streamed, and all events since. */
    image->process.events_from = marked->process.events_from;
    image->process.earlier_peak_bytes = marked->process.earlier_peak_bytes;
    image->process.earlier_peak_time = marked->process.earlier_peak_time;
}

uint32_t resumption_add_thread(struct run_image *image, uint64_t id, const struct thread *thread)
{
    struct recording *recording = image->image.recording;
    if (!image->marked)
        return recording_add_thread(recording, thread);
    uint32_t number = number_map_get(&image->marked->thread_numbers, id);
    if (!number)
        number_map_put(&image->marked->thread_numbers, id,
                       number = recording_add_thread(recording, thread) + 1);
    g_array_index(recording->threads, struct thread, number - 1) = *thread;
    return number - 1;
}

bool resumption_has_ended(const struct run_image *image)
{
    return image->is_resumed && image->marked->process.ended != ENDED_RUNNING;
}

bool resumption_has_read(const struct run_image *image, const struct block *block)
{
    if (!image->is_resumed)
        return false;
    struct buffer_position start = marked_image_buffer(image->marked, block->buffer)->start;
    return block->header.sequence < start.sequence ||
           (block->header.sequence == start.sequence && block->is_open &&
            block->record_bytes == start.record_bytes && block->checksum == start.checksum);
}

struct block_progress resumption_start_block(const struct run_image *image, const struct block *block)
{
    if (!image->is_resumed)
        return (struct block_progress){0};
    struct buffer_position start = marked_image_buffer(image->marked, block->buffer)->start;
    return (struct block_progress){.read_earlier =
                                       block->header.sequence == start.sequence ? start.heap_events : 0};
}

/* The others cannot be counted on: the recorder takes back the records of a call that turns out short. */
static bool is_of_heap(const struct event *event)
{
    return event->kind <= EVENT_SAMPLING;
}

size_t resumption_drop_read(struct block_progress *progress, struct event *events, size_t count)
{
    size_t dropped = 0;
    for (; dropped < count && progress->seen < progress->read_earlier; dropped++)
        progress->seen += is_of_heap(&events[dropped]);
    for (size_t index = dropped; index < count; index++)
        progress->seen += is_of_heap(&events[index]);
    if (dropped > 0)
        memmove(events, events + dropped, (count - dropped) * sizeof *events);
    return count - dropped;
}

void resumption_end_block(const struct run_image *image, const struct block *block,
                          const struct block_progress *progress, bool was_cut)
{
    if (!image->marked)
        return;
    struct buffer_position position = {block->header.sequence + 1, 0, 0, 0};
    if (block->is_open || was_cut)
        position =
            (struct buffer_position){block->header.sequence, MAX(progress->seen, progress->read_earlier),
                                     was_cut ? 0 : block->record_bytes, block->checksum};
    /* Two threads that had the buffer in turn may end their blocks in either order. */
    struct buffer_position *reached = &marked_image_buffer(image->marked, block->buffer)->reached;
    if (block->header.sequence >= reached->sequence)
        *reached = position;
}
