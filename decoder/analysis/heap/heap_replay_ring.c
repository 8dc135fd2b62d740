#include "decoder/analysis/heap/heap_replay_ring.h"

static struct summarised *summarised_of(struct process_state *process, uint32_t site)
{
    if (!process->summarised)
        process->summarised = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct summarised *blocks = g_hash_table_lookup(process->summarised, GUINT_TO_POINTER(site));
    if (!blocks) {
        blocks = g_new0(struct summarised, 1);
        blocks->site = site;
        g_hash_table_insert(process->summarised, GUINT_TO_POINTER(site), blocks);
    }
    return blocks;
}

/* A summary knows neither the threads nor the sizes of its blocks. */
static uint32_t summarised_site(struct replay *replay, const struct event *event, uint32_t stack)
{
    if (replay->options->thread || replay->options->min_size ||
        !recording_counts_process(replay->profile->recording, event->process))
        return NO_SITE;
    return site_of(replay, event, stack, NO_OWNER);
}

void replay_summary(struct replay *replay, const struct event *event)
{
    uint32_t site = summarised_site(replay, event, event->stack);
    const struct heap_summary *summary = event->heap_summary;
    if (site == NO_SITE) {
        replay_count_others(replay, summary->allocations, summary->allocations - summary->live_blocks);
        return;
    }
    double live_bytes = round(summary->live_bytes);
    struct heap_change *change = heap_ledger_hold(&replay->ledger, site, live_bytes);
    struct summarised *blocks = summarised_of(process_of(replay, event), site);
    blocks->held += live_bytes;
    if (replay->options->from && event->time <= replay->options->from)
        return;
    blocks->counted += live_bytes;
    change->allocations += summary->allocations;
    change->bytes += summary->bytes;
    replay->ledger.slice->allocations += summary->allocations;
    replay->ledger.slice->frees += summary->allocations - summary->live_blocks;
    replay->ledger.slice->bytes += summary->bytes;

    double mean_size = MAX(summary->bytes / MAX(summary->allocations, 1), 1);
    struct heap_cost cost = {
        .allocations = summary->allocations,
        .reallocations = summary->reallocations,
        .bytes = summary->bytes,
        .reallocated_bytes = summary->reallocations * mean_size,
        .live_blocks = summary->live_blocks,
        .live_bytes = live_bytes,
        .allocations_variance = summary->bytes_variance / (mean_size * mean_size),
        .bytes_variance = summary->bytes_variance,
        .live_bytes_variance = summary->live_bytes_variance,
    };
    heap_cost_add(&heap_profile_site(replay->profile, site)->cost, &cost);
}

void replay_free_summarised(struct replay *replay, const struct event *event)
{
    struct process_state *process = process_of(replay, event);
    uint64_t from = replay->options->from;
    struct heap_block block = {
        .size = MIN(event->size, HEAP_BLOCK_MAX_SIZE),
        .interval = event->flags & EVENT_FIRST_INTERVAL ? process->first_interval : process->interval,
        .is_counted =
            !from || from < recording_process(replay->profile->recording, event->process)->events_from,
        .site = summarised_site(replay, event, event->origin),
    };
    if (block.site == NO_SITE)
        return;
    struct estimate estimate = count_free(replay, &block, event);
    struct summarised *blocks = summarised_of(process, block.site);
    blocks->held -= estimate.bytes;
    blocks->counted -= block.is_counted ? estimate.bytes : 0;
    replay_track_release(replay, event, block.site, estimate);
}
