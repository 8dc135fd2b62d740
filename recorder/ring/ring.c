#include "recorder/ring/ring.h"

#include <errno.h>

#include "recorder/image/image.h"
#include "recorder/output/output.h"
#include "recorder/ring/budget.h"
#include "recorder/ring/checkpoint_write.h"
#include "recorder/ring/history.h"
#include "recorder/ring/live_table.h"
#include "recorder/ring/room.h"
#include "recorder/ring/state.h"
#include "recorder/ring/stream.h"
#include "recorder/ring/tally.h"

enum { EXTENTS_BETWEEN_SWEEPS = 4, TABLE_SHARE_WITHOUT_HEAP = 16 };

uint64_t ring_limit;
struct ring_state ring;

/* A forked child leaves its parent's tables alone: another thread may have been changing them. */
void ring_start(uint64_t limit)
{
    if (!ring_limit && !limit)
        return;
    memset(&ring, 0, sizeof ring);
    room_start();
    ring_limit = limit;
    history_forget();
    history_start();
    stream_start();
    checkpoint_start();
    if (!live_table_start(image_settings.recorded & RECORDED_HEAP ? limit
                                                                  : limit / TABLE_SHARE_WITHOUT_HEAP)) {
        ring_limit = 0;
        output_fail(-ENOMEM);
    }
    if (ring_limit)
        budget_note_start();
}

bool ring_lock(void)
{
    if (!image_status() || !os_lock_take(&ring.lock))
        return false;
    uint32_t resets = control_resets_of(guarded_value(image_status()->control));
    if (resets != ring.resets) {
        totals_clear(&ring.totals);
        history_start();
        ring.live.bytes = ring.live.peak_bytes = ring.live_blocks = 0;
        ring.resets = resets;
    }
    return true;
}

void ring_unlock(void)
{
    os_lock_release(&ring.lock);
}

static bool add_to_totals(struct buffer *buffer, const struct chunk_header *chunk)
{
    const struct block_header *block = &((const struct sealed_header *)(chunk + 1))->block;
    struct ring_tally *tally = buffer->tally;
    if (!checkpoint_cover_block(chunk->number, block->sequence))
        return false;
    if (!tally)
        return true;
    bool counts = tally->resets == ring.resets;
    ring.live_blocks += counts ? tally->block_change : 0;
    tally->block_change = 0;
    if (ring.live_blocks > (int64_t)live_table_capacity())
        ring_ask_for_sampling();
    return tally_hand_over(tally, counts ? &ring.totals : NULL, buffer->ticks);
}

bool ring_store_block(struct buffer *buffer, const void *chunk, size_t size)
{
    if (!ring_lock())
        return output_fail(-EDEADLK);
    uint32_t extents_before = stream_extent_count();
    bool is_stored = (!stream_needs_checkpoint(size) || checkpoint_write()) && stream_append(chunk, size) &&
                     (add_to_totals(buffer, chunk) || output_fail(-ENOMEM));
    bool has_grown =
        stream_extent_count() > extents_before && stream_extent_count() % EXTENTS_BETWEEN_SWEEPS == 1;
    ring_unlock();
    if (has_grown)
        budget_enforce();
    return is_stored;
}
