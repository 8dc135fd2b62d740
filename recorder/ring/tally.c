#include "recorder/ring/tally.h"

#include <errno.h>

#include "recorder/os/memory.h"
#include "recorder/output/output.h"
#include "recorder/ring/state.h"

enum {
    USUAL_MOST_ENTRIES = 4096 - 2 * RING_CALLS_PER_RECORD /* bounds a thread's memory at 300 KiB */
};

static struct ring_tally *new_tally(void)
{
    struct ring_tally *tally = memory_allocate(sizeof *tally);
    if (tally) {
        tally->full_count = USUAL_MOST_ENTRIES;
        tally->next = ring.tallies;
        ring.tallies = tally;
    }
    return tally;
}

bool tally_provide(struct buffer *buffer, uint32_t entries)
{
    uint64_t signals = os_block_signals();
    bool has_room = false;
    if (ring_lock()) {
        if (!buffer->tally)
            buffer->tally = new_tally();
        struct ring_tally *tally = buffer->tally;
        if (tally && tally->resets != tally_resets_of(buffer)) {
            tally_hand_over(tally, NULL, 0);
            tally->resets = tally_resets_of(buffer);
        }
        has_room = tally && totals_make_room(&tally->totals, entries);
        ring_unlock();
    }
    if (!has_room)
        output_fail(-ENOMEM);
    os_restore_signals(signals);
    return has_room;
}

bool tally_hand_over(struct ring_tally *tally, struct totals *totals, uint64_t ticks)
{
    struct totals *own = &tally->totals, *open_calls = &ring.scratch;
    bool has_memory = true;
    totals_clear(open_calls);
    for (uint32_t index = 0; totals && index < totals_count(own); index++) {
        struct totals_entry *entry = &own->entries[index];
        if (entry->key & TOTALS_FUNCTION && entry->call.open > 0) {
            uint64_t so_far = (uint64_t)entry->call.open * ticks;
            totals_add_call(&entry->call, &(struct ring_call){.total_ticks = (int64_t)so_far});
            has_memory &= totals_add(open_calls,
                                     &(struct totals_entry){.key = entry->key,
                                                            .call = {.open = entry->call.open,
                                                                     .total_ticks = (int64_t)(0 - so_far)}});
        }
        has_memory &= totals_add(totals, entry);
    }
    totals_clear(own);
    for (uint32_t index = 0; index < totals_count(open_calls); index++)
        has_memory &= totals_add(own, &open_calls->entries[index]);
    tally->full_count = totals_count(own) + USUAL_MOST_ENTRIES;
    return has_memory;
}

void ring_make_tally_room(struct buffer *buffer)
{
    const struct ring_tally *tally = buffer->tally;
    if (tally && totals_count(&tally->totals) >= tally->full_count)
        buffer_seal(buffer);
    if (!tally_has_room(buffer, RING_CALLS_PER_RECORD))
        tally_provide(buffer, RING_CALLS_PER_RECORD);
}

void ring_end_thread(struct buffer *buffer, uint64_t ticks)
{
    struct totals *own = buffer->tally ? &buffer->tally->totals : NULL;
    for (uint32_t index = 0; own && index < totals_count(own); index++) {
        struct ring_call *call = &own->entries[index].call;
        if (own->entries[index].key & TOTALS_FUNCTION)
            totals_add_call(call,
                            &(struct ring_call){.open = -call->open,
                                                .total_ticks = (int64_t)((uint64_t)call->open * ticks)});
    }
}
