#include "decoder/analysis/heap/heap_replay_process.h"

static void on_unmapped_part(void *context, const struct heap_block *part, int change)
{
    struct replay *replay = context;
    replay->ledger.mapped_bytes -= (double)part->size;
    if (part->site == NO_SITE)
        return;
    struct estimate estimate = count_free(replay, part, NULL);
    if (change < 0)
        count_lifetime(replay, part, estimate);
    if (part->is_counted)
        heap_profile_site(replay->profile, part->site)->cost.live_blocks += change + 1;
}

void replay_mapping(struct replay *replay, const struct event *event)
{
    struct heap_ranges *mappings = &process_of(replay, event)->mappings;
    heap_ranges_cut(mappings, event->address, event->size, on_unmapped_part, replay);
    if (event->kind == EVENT_UNMAP)
        return;
    struct heap_block range = {
        .address = event->address, .size = MIN(event->size, HEAP_BLOCK_MAX_SIZE), .site = NO_SITE};
    if (replay->profile->is_mappings) {
        range = block_of(replay, event, 0);
        g_array_index(replay->last_allocations, uint64_t, event->thread) = event->address;
    }
    if (range.site != NO_SITE)
        count_allocation(replay, &range, event->flags & EVENT_REALLOCATION);
    heap_ranges_add(mappings, &range);
    replay->ledger.mapped_bytes += (double)range.size;
}

void replay_resident(struct replay *replay, const struct event *event)
{
    struct heap_ledger *ledger = &replay->ledger;
    struct process_state *process = process_of(replay, event);
    ledger->resident_bytes += (double)event->size - (double)process->resident_bytes;
    process->resident_bytes = event->size;
    if (!replay->is_counting)
        return;
    struct heap_profile *profile = replay->profile;
    profile->last_reading = (struct heap_reading){
        .time = event->time,
        .resident_bytes = ledger->resident_bytes,
        .live_bytes = ledger->held - ledger->pool_bytes,
        .mapped_bytes = ledger->mapped_bytes,
    };
    if ((double)event->size > profile->largest_process_bytes) {
        profile->largest_process_bytes = (double)event->size;
        profile->largest_process = event->process;
    }
    if (profile->processes) {
        struct heap_process *own = heap_profile_process(profile, event->process);
        own->resident_bytes = MAX(own->resident_bytes, (double)event->size);
    }
    if (ledger->resident_bytes > profile->highest_reading.resident_bytes)
        profile->highest_reading = profile->last_reading;
}

struct departure {
    struct replay *replay;
    const struct process *process;
};

static void depart(const struct departure *departure, uint32_t site, double held, double counted,
                   uint64_t time)
{
    const struct heap_profile *profile = departure->replay->profile;
    uint64_t duration = departure->process->end_time - departure->process->start_time;
    heap_ledger_depart(&departure->replay->ledger, site, held,
                       duration > (profile->end_time - profile->timeline.start_time) / 2);
    struct heap_site *entry = heap_profile_site(profile, site);
    uint32_t holder = (uint32_t)(departure->process - recording_process(profile->recording, 0)) + 1;
    entry->ended_holders += entry->last_holder != holder;
    entry->last_holder = holder;
    struct heap_cost *cost = &entry->cost;
    if (departure->process->ended == ENDED_EXEC ||
        (departure->process->daemonised && time < departure->process->daemon_fork_time))
        cost->handed_over_bytes += counted;
    else if (departure->process->ended == ENDED_EXIT && !departure->process->outran_recording)
        cost->at_exit_bytes += counted;
    else if (process_outlives_recording(departure->process->ended))
        cost->running_bytes += counted;
}

static void depart_block(void *context, const struct heap_block *block)
{
    const struct departure *departure = context;
    if (block->site == NO_SITE)
        return;
    double bytes = estimate_block(departure->replay, block->size, block->interval).bytes;
    depart(departure, block->site, bytes, block->is_counted ? bytes : 0, block->time);
}

static void depart_summarised(gpointer key G_GNUC_UNUSED, gpointer value, gpointer context)
{
    const struct summarised *blocks = value;
    depart(context, blocks->site, blocks->held, blocks->counted, 0);
}

void process_state_clear(void *pointer)
{
    struct process_state *process = pointer;
    for (size_t space = 0; space < G_N_ELEMENTS(process->blocks); space++)
        heap_blocks_deinit(&process->blocks[space]);
    heap_ranges_deinit(&process->mappings);
    g_clear_pointer(&process->summarised, g_hash_table_unref);
    process->resident_bytes = 0;
    footprint_deinit(&process->footprint);
    g_clear_pointer(&process->partial_map, memory_map_free);
}

void replay_process_end(struct replay *replay, const struct event *event)
{
    struct process_state *process = process_of(replay, event);
    struct departure departure = {replay, recording_process(replay->profile->recording, event->process)};
    if (!heap_ledger_in_last_slice(&replay->ledger)) {
        replay->ledger.mapped_bytes -= (double)process->mappings.bytes;
        replay->ledger.resident_bytes -= (double)process->resident_bytes;
    }
    for (size_t space = 0; space < G_N_ELEMENTS(process->blocks); space++)
        heap_blocks_visit(&process->blocks[space], depart_block, &departure);
    heap_ranges_visit(&process->mappings, depart_block, &departure);
    if (process->summarised)
        g_hash_table_foreach(process->summarised, depart_summarised, &departure);
}
