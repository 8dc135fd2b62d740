#include "decoder/analysis/heap_replay.h"

#include <math.h>

#include "decoder/analysis/heap_ledger.h"
#include "decoder/analysis/heap_ranges.h"

enum {
    PREFETCH_DISTANCE = 8,
    SHORTEST_LIFETIME_NS = 1 << 20,
    /* the recorder reads the clock no more often */ MAX_INTERVALS = 1 << 14
};

/* The blocks of one site that are known only from a ring's summaries. */
struct summarised {
    uint32_t site;
    double held, counted;
};

struct process_state {
    struct heap_blocks blocks[2]; /* the allocator's, and its pools' */
    struct heap_ranges mappings;
    GHashTable *summarised; /* struct summarised *, by site */
    uint16_t interval, first_interval;
    uint64_t resident_bytes;
};

struct replay {
    struct heap_profile *profile;
    const struct heap_options *options;
    struct heap_selection *selection;
    struct heap_ledger ledger;
    GArray *processes;        /* struct process_state */
    GArray *last_allocations; /* uint64_t: for each thread, the address that it allocated last */
    GArray *intervals;        /* uint64_t */
    GArray *stack_sites;      /* uint32_t: for each stack, its site plus 2; 1 if not selected */
    struct number_map other_sites, releases;
    bool by_events, is_counting;
    uint64_t event_count;
};

/* What a recorded block stands for. Dividing by the chance that it was picked leaves no bias. */
struct estimate {
    double blocks, bytes;
    double variance; /* of `blocks` */
};

static inline struct estimate estimate_block(const struct replay *replay, uint64_t size, unsigned interval)
{
    if (interval == 0)
        return (struct estimate){1, (double)size, 0};
    double blocks =
        -1 / expm1(-(double)MAX(size, 1) / (double)g_array_index(replay->intervals, uint64_t, interval));
    /* Whole bytes add and subtract exactly, so that a site that freed everything holds nothing. */
    return (struct estimate){blocks, round(blocks * (double)size), blocks * (blocks - 1)};
}

static inline double bytes_variance(struct estimate estimate, uint64_t size)
{
    return estimate.variance * (double)size * (double)size;
}

static uint16_t interval_number(struct replay *replay, uint64_t interval, uint64_t time)
{
    struct heap_profile *profile = replay->profile;
    if (interval && !profile->is_mappings) {
        profile->sampled_from = profile->sample_interval ? MIN(profile->sampled_from, time) : time;
        profile->sample_interval = MAX(profile->sample_interval, interval);
    }
    for (uint32_t number = 0; number < replay->intervals->len; number++)
        if (g_array_index(replay->intervals, uint64_t, number) == interval)
            return number;
    if (replay->intervals->len == MAX_INTERVALS) {
        problems_add_loss(&profile->recording->problems,
                          "more than %d sampling intervals: the estimates are wrong", MAX_INTERVALS);
        return 0;
    }
    g_array_append_val(replay->intervals, interval);
    return replay->intervals->len - 1;
}

/* A foreign file can add processes and threads while it is streamed. */
static void meet_processes(struct replay *replay)
{
    const struct recording *recording = replay->profile->recording;
    while (replay->processes->len < recording->processes->len) {
        const struct process *process = recording_process(recording, replay->processes->len);
        uint16_t interval = interval_number(replay, process->sample_interval, process->start_time);
        struct process_state state = {.interval = interval, .first_interval = interval};
        g_array_append_val(replay->processes, state);
    }
    g_array_set_size(replay->last_allocations, recording->threads->len);
    g_array_set_size(replay->stack_sites, recording->places.stacks->len);
}

static inline struct process_state *process_of(const struct replay *replay, const struct event *event)
{
    return &g_array_index(replay->processes, struct process_state, event->process);
}

static uint32_t new_site(struct replay *replay, uint32_t stack, uint32_t owner, bool is_pool)
{
    if (!heap_selection_has_stack(replay->selection, stack))
        return NO_SITE;
    return heap_ledger_add_site(&replay->ledger, stack, owner, is_pool);
}

/* NO_SITE for a stack that the filters leave out. */
static inline uint32_t site_of(struct replay *replay, const struct event *event, uint32_t stack,
                               uint32_t thread)
{
    bool is_pool = event->flags & EVENT_POOL;
    enum heap_split split = replay->options->split;
    if (split == HEAP_SPLIT_NONE && !is_pool) {
        uint32_t *known = &g_array_index(replay->stack_sites, uint32_t, stack);
        if (*known == 0)
            *known = new_site(replay, stack, NO_OWNER, false) + 2;
        return *known - 2;
    }
    uint32_t owner = split == HEAP_SPLIT_THREAD    ? thread
                     : split == HEAP_SPLIT_PROCESS ? event->process
                                                   : NO_OWNER;
    uint64_t key = (uint64_t)stack << 32 | (uint32_t)(owner << 1 | is_pool);
    uint32_t known = number_map_get(&replay->other_sites, key);
    if (known == 0) {
        known = new_site(replay, stack, owner, is_pool) + 2;
        number_map_put(&replay->other_sites, key, known);
    }
    return known - 2;
}

static inline void add_to_bucket(struct heap_bucket *buckets, uint64_t value, struct estimate estimate)
{
    struct heap_bucket *bucket = &buckets[value <= 1 ? 0 : 64 - __builtin_clzll(value - 1)];
    bucket->count += estimate.blocks;
    bucket->bytes += estimate.bytes;
}

static inline struct heap_block block_of(struct replay *replay, const struct event *event, unsigned interval)
{
    const struct heap_options *options = replay->options;
    bool is_selected = event->size >= options->min_size &&
                       (!options->thread || heap_selection_has_thread(replay->selection, event->thread));
    return (struct heap_block){
        .address = event->address,
        .time = event->time,
        .size = MIN(event->size, HEAP_BLOCK_MAX_SIZE),
        .interval = interval,
        .is_counted = replay->is_counting,
        .is_used = true,
        .site = is_selected ? site_of(replay, event, event->stack, event->thread) : NO_SITE,
        .thread = event->thread,
    };
}

static inline void count_allocation(struct replay *replay, const struct heap_block *block,
                                    bool is_reallocation)
{
    struct estimate estimate = estimate_block(replay, block->size, block->interval);
    struct heap_change *change = heap_ledger_hold(&replay->ledger, block->site, estimate.bytes);
    if (!block->is_counted)
        return;
    change->allocations += estimate.blocks;
    change->bytes += estimate.bytes;
    replay->ledger.slice->allocations += estimate.blocks;
    replay->ledger.slice->bytes += estimate.bytes;
    add_to_bucket(replay->profile->sizes, block->size, estimate);

    struct heap_cost *cost = &heap_profile_site(replay->profile, block->site)->cost;
    cost->allocations += estimate.blocks;
    cost->bytes += estimate.bytes;
    cost->live_blocks += estimate.blocks;
    cost->live_bytes += estimate.bytes;
    if (is_reallocation) {
        cost->reallocations += estimate.blocks;
        cost->reallocated_bytes += estimate.bytes;
    }
    if (block->interval) {
        cost->allocations_variance += estimate.variance;
        cost->bytes_variance += bytes_variance(estimate, block->size);
        cost->live_bytes_variance += bytes_variance(estimate, block->size);
    }
}

static inline struct estimate count_free(struct replay *replay, const struct heap_block *block)
{
    struct estimate estimate = estimate_block(replay, block->size, block->interval);
    heap_ledger_hold(&replay->ledger, block->site, -estimate.bytes);
    if (replay->is_counting)
        replay->ledger.slice->frees += estimate.blocks;
    if (block->is_counted) {
        struct heap_cost *cost = &heap_profile_site(replay->profile, block->site)->cost;
        cost->live_blocks -= estimate.blocks;
        cost->live_bytes -= estimate.bytes;
        if (block->interval)
            cost->live_bytes_variance -= bytes_variance(estimate, block->size);
    }
    return estimate;
}

static void track_release(struct replay *replay, const struct event *event, uint32_t site,
                          struct estimate estimate)
{
    if (!replay->options->track_releases || !replay->is_counting)
        return;
    GArray *releases = replay->profile->releases;
    struct heap_release release = {event->stack, site, event->flags & EVENT_REALLOCATION, 0, 0};
    uint64_t key = (uint64_t)release.stack << 32 | (uint32_t)(site << 1 | release.is_reallocation);
    uint32_t number = number_map_get(&replay->releases, key);
    if (number == 0) {
        number = g_array_append_val(releases, release)->len;
        number_map_put(&replay->releases, key, number);
    }
    g_array_index(releases, struct heap_release, number - 1).count += estimate.blocks;
    g_array_index(releases, struct heap_release, number - 1).bytes += estimate.bytes;
}

static inline struct heap_blocks *blocks_of(const struct replay *replay, const struct event *event)
{
    return &process_of(replay, event)->blocks[(event->flags & EVENT_POOL) != 0];
}

static inline void on_allocation(struct replay *replay, const struct event *event)
{
    struct heap_blocks *blocks = blocks_of(replay, event);
    struct heap_block *slot = heap_blocks_find(blocks, event->address);
    if (!slot->is_used)
        blocks->count++;
    else if (slot->site != NO_SITE)
        count_free(replay, slot);
    *slot = block_of(replay, event, process_of(replay, event)->interval);
    if (slot->site != NO_SITE)
        count_allocation(replay, slot, event->flags & EVENT_REALLOCATION);
    g_array_index(replay->last_allocations, uint64_t, event->thread) = event->address;
}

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
    if (replay->options->thread || replay->options->min_size)
        return NO_SITE;
    return site_of(replay, event, stack, NO_OWNER);
}

static void on_summary(struct replay *replay, const struct event *event)
{
    uint32_t site = summarised_site(replay, event, event->stack);
    if (site == NO_SITE)
        return;
    const struct heap_summary *summary = event->heap_summary;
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

static void free_summarised(struct replay *replay, const struct event *event)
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
    struct estimate estimate = count_free(replay, &block);
    struct summarised *blocks = summarised_of(process, block.site);
    blocks->held -= estimate.bytes;
    blocks->counted -= block.is_counted ? estimate.bytes : 0;
    track_release(replay, event, block.site, estimate);
}

static void free_unseen(struct replay *replay, const struct event *event)
{
    if (event->flags & EVENT_KNOWS_BLOCK)
        free_summarised(replay, event);
    else if (event->size && event->size >= replay->options->min_size &&
             heap_selection_has_stack(replay->selection, event->stack))
        track_release(replay, event, NO_SITE, (struct estimate){1, (double)event->size, 0});
}

static inline void count_lifetime(struct replay *replay, const struct heap_block *block,
                                  struct estimate estimate)
{
    if (!block->is_counted)
        return;
    uint64_t lifetime = replay->ledger.now - MIN(block->time, replay->ledger.now);
    add_to_bucket(replay->profile->lifetimes, MAX(lifetime, SHORTEST_LIFETIME_NS), estimate);
    if (!block->interval &&
        g_array_index(replay->last_allocations, uint64_t, block->thread) == block->address)
        heap_profile_site(replay->profile, block->site)->cost.temporary++;
}

static inline void on_free(struct replay *replay, const struct event *event)
{
    struct heap_blocks *blocks = blocks_of(replay, event);
    struct heap_block *block = heap_blocks_find(blocks, event->address);
    if (!block->is_used) {
        free_unseen(replay, event);
        return;
    }
    if (block->site != NO_SITE) {
        struct estimate estimate = count_free(replay, block);
        count_lifetime(replay, block, estimate);
        if (replay->options->track_releases)
            track_release(replay, event, block->site, estimate);
    }
    heap_blocks_remove(blocks, block);
}

static void on_unmapped_part(void *context, const struct heap_block *part, int change)
{
    struct replay *replay = context;
    replay->ledger.mapped_bytes -= (double)part->size;
    if (part->site == NO_SITE)
        return;
    struct estimate estimate = count_free(replay, part);
    if (change < 0)
        count_lifetime(replay, part, estimate);
    if (part->is_counted)
        heap_profile_site(replay->profile, part->site)->cost.live_blocks += change + 1;
}

static void on_mapping(struct replay *replay, const struct event *event)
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

static void on_resident(struct replay *replay, const struct event *event)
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
        .peak_bytes = profile->totals.peak_bytes,
        .mapped_bytes = ledger->mapped_bytes,
    };
    double part = ((double)event->time - (double)profile->timeline.start_time) /
                  ((double)(profile->end_time - profile->timeline.start_time) + 1);
    profile->readings[(size_t)CLAMP(part * HEAP_MAX_SLICES, 0, HEAP_MAX_SLICES - 1)] = profile->last_reading;
    if (ledger->resident_bytes > profile->highest_reading.resident_bytes)
        profile->highest_reading = profile->last_reading;
}

struct departure {
    struct replay *replay;
    const struct process *process;
};

static void depart(const struct departure *departure, uint32_t site, double held, double counted)
{
    heap_ledger_depart(&departure->replay->ledger, site, held);
    struct heap_cost *cost = &heap_profile_site(departure->replay->profile, site)->cost;
    if (departure->process->ended == ENDED_EXEC || departure->process->daemonised)
        cost->handed_over_bytes += counted;
    else if (departure->process->ended == ENDED_EXIT)
        cost->at_exit_bytes += counted;
}

static void depart_block(void *context, const struct heap_block *block, int change G_GNUC_UNUSED)
{
    const struct departure *departure = context;
    if (!block->is_used || block->site == NO_SITE)
        return;
    double bytes = estimate_block(departure->replay, block->size, block->interval).bytes;
    depart(departure, block->site, bytes, block->is_counted ? bytes : 0);
}

static void depart_summarised(gpointer key G_GNUC_UNUSED, gpointer value, gpointer context)
{
    const struct summarised *blocks = value;
    depart(context, blocks->site, blocks->held, blocks->counted);
}

static void process_state_clear(void *pointer)
{
    struct process_state *process = pointer;
    for (size_t space = 0; space < G_N_ELEMENTS(process->blocks); space++)
        heap_blocks_deinit(&process->blocks[space]);
    heap_ranges_deinit(&process->mappings);
    g_clear_pointer(&process->summarised, g_hash_table_unref);
    process->resident_bytes = 0;
}

static void on_process_end(struct replay *replay, const struct event *event)
{
    struct process_state *process = process_of(replay, event);
    struct departure departure = {replay, recording_process(replay->profile->recording, event->process)};
    if (!heap_ledger_in_last_slice(&replay->ledger)) {
        replay->ledger.mapped_bytes -= (double)process->mappings.bytes;
        replay->ledger.resident_bytes -= (double)process->resident_bytes;
    }
    for (size_t space = 0; space < G_N_ELEMENTS(process->blocks); space++)
        for (size_t slot = 0; slot < process->blocks[space].capacity; slot++)
            depart_block(&departure, &process->blocks[space].slots[slot], -1);
    heap_ranges_cut(&process->mappings, 0, UINT64_MAX, depart_block, &departure);
    if (process->summarised)
        g_hash_table_foreach(process->summarised, depart_summarised, &departure);
    process_state_clear(process);
}

static void on_rare_event(struct replay *replay, const struct event *event)
{
    switch (event->kind) {
    case EVENT_MAP:
    case EVENT_UNMAP:
        on_mapping(replay, event);
        break;
    case EVENT_RESIDENT:
        on_resident(replay, event);
        break;
    case EVENT_SAMPLING:
        process_of(replay, event)->interval = interval_number(replay, event->size, event->time);
        break;
    case EVENT_HEAP_SUMMARY:
        if (!replay->profile->is_mappings)
            on_summary(replay, event);
        break;
    case EVENT_PROCESS_END:
        on_process_end(replay, event);
        break;
    default:
        break;
    }
}

static void start_counting(struct replay *replay)
{
    replay->is_counting = true;
    replay->ledger.now = replay->options->from;
    heap_ledger_restart_peak(&replay->ledger);
}

static inline bool is_heap_event(const struct event *event)
{
    return event->kind == EVENT_ALLOCATION || event->kind == EVENT_FREE;
}

static void on_events(void *context, const struct event *events, size_t count)
{
    struct replay *replay = context;
    meet_processes(replay);
    uint64_t to = replay->options->to ? replay->options->to : UINT64_MAX;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->time > to)
            continue;
        if (events + count - event > PREFETCH_DISTANCE && is_heap_event(event + PREFETCH_DISTANCE))
            heap_blocks_prefetch(blocks_of(replay, event + PREFETCH_DISTANCE),
                                 event[PREFETCH_DISTANCE].address);
        if (!replay->is_counting && event->time >= replay->options->from)
            start_counting(replay);
        replay->ledger.now = event->time;
        uint64_t position = replay->by_events ? replay->event_count : event->time;
        if (position >= replay->ledger.slice_end)
            heap_ledger_advance(&replay->ledger, position);

        if (!is_heap_event(event)) {
            on_rare_event(replay, event);
        } else if (!replay->profile->is_mappings) {
            replay->event_count += replay->is_counting;
            if (event->kind == EVENT_ALLOCATION)
                on_allocation(replay, event);
            else
                on_free(replay, event);
        }
    }
}

uint64_t heap_replay(struct heap_profile *profile, struct heap_selection *selection, bool by_events)
{
    struct replay replay = {
        .profile = profile,
        .options = selection->options,
        .selection = selection,
        .processes = g_array_new(false, true, sizeof(struct process_state)),
        .last_allocations = g_array_new(false, true, sizeof(uint64_t)),
        .intervals = g_array_new(false, true, sizeof(uint64_t)),
        .stack_sites = g_array_new(false, true, sizeof(uint32_t)),
        .by_events = by_events,
    };
    g_array_set_clear_func(replay.processes, process_state_clear);
    g_array_set_size(replay.intervals, 1);
    heap_ledger_init(&replay.ledger, profile);
    meet_processes(&replay);

    recording_stream(profile->recording, on_events, &replay);

    if (!replay.is_counting)
        start_counting(&replay);
    heap_ledger_finish(&replay.ledger);
    g_array_unref(replay.processes);
    g_array_unref(replay.last_allocations);
    g_array_unref(replay.intervals);
    g_array_unref(replay.stack_sites);
    number_map_deinit(&replay.other_sites);
    number_map_deinit(&replay.releases);
    return replay.event_count;
}
