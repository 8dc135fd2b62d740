#include "recorder/store/ring/ring.h"

#include <errno.h>

#include "float_state.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/format/control_word.h"
#include "recorder/format/ring_records.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/checkpoint.h"
#include "recorder/store/ring/outgoing.h"
#include "recorder/store/ring/retention.h"
#include "recorder/store/ring/summary.h"

enum { EXTENTS_BETWEEN_SWEEPS = 4 };

static struct os_lock lock;
static uint32_t resets;
static struct float_state holders_floats;

void ring_start(uint64_t limit)
{
    if (!ring_is_on() && !limit && !image_is_attaching)
        return;
    lock = (struct os_lock){0};
    resets = 0;
    stream_start(limit);
    checkpoint_start();
    spans_clear();
    outgoing_start();
    kept_area_start(image_settings.text[SETTING_KEEP_SLOWEST] ? limit / RING_KEPT_SHARE : 0);
    if (!summaries_start(limit)) {
        stream_start(0);
        output_fail(-ENOMEM);
    }
    if (ring_is_on())
        retention_note_start();
}

void ring_release(void)
{
    if (!ring_is_on())
        return;
    FOR_EACH_SUMMARY(summary)
    (*summary)->release();
    checkpoint_release();
    outgoing_release();
    kept_area_release();
    ring_start(0);
}

bool ring_lock(void)
{
    if (!image_status() || !os_lock_take(&lock))
        return false;
    float_state_hold(&holders_floats);
    uint32_t wanted = control_resets_of(guarded_value(image_status()->control));
    if (wanted != resets) {
        spans_clear();
        FOR_EACH_SUMMARY(summary)
        (*summary)->reset();
    }
    resets = wanted;
    return true;
}

void ring_unlock(void)
{
    float_state_restore(&holders_floats);
    os_lock_release(&lock);
}

uint32_t ring_resets(void)
{
    return resets;
}

static bool add_to_summaries(struct buffer *buffer, const struct chunk_header *chunk, uint64_t end_ticks)
{
    const struct block_header *block = &((const struct sealed_header *)(chunk + 1))->block;
    const struct placed_block placed = {.time = {block->start.ticks, end_ticks, block->thread},
                                        .size = (uint32_t)chunk->size,
                                        .position = stream_head() - chunk_padded_size(chunk->size)};
    bool has_memory = checkpoint_cover_block(chunk->number, block->sequence) && outgoing_add(placed);
    FOR_EACH_SUMMARY(summary)
    has_memory = has_memory && (*summary)->add_block(buffer);
    return has_memory;
}

bool ring_store_block(struct buffer *buffer, const void *chunk, size_t size, uint64_t end_ticks)
{
    if (!ring_lock())
        return output_fail(-EDEADLK);
    uint32_t extents_before = stream_extent_count();
    bool is_stored = (!stream_needs_checkpoint(size) || checkpoint_write(resets)) &&
                     stream_append(chunk, size) &&
                     (add_to_summaries(buffer, chunk, end_ticks) || output_fail(-ENOMEM));
    bool has_grown =
        stream_extent_count() > extents_before && stream_extent_count() % EXTENTS_BETWEEN_SWEEPS == 1;
    ring_unlock();
    if (has_grown)
        retention_enforce();
    return is_stored;
}
