/* What the parts of a replay share: its state, and the steps taken for each block. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_STATE_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_STATE_H

#include <math.h>

#include "decoder/analysis/heap/heap_ledger.h"
#include "decoder/analysis/heap/heap_ranges.h"
#include "decoder/analysis/heap/heap_selection.h"
#include "recorder/base/compiler.h"
#include "recorder/base/hash.h"
#include "recorder/base/sample_weight.h"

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
    struct footprint footprint; /* these four only for breakdowns */
    bool has_unseen_parent;
    struct memory_map *partial_map;
    struct {
        double blocks, bytes;
    } last_map;
};

/* A weight takes some hundred instructions to work out, and programs repeat their sizes. */
enum { KNOWN_WEIGHT_BITS = 11 };

struct known_weight {
    uint64_t size;
    unsigned interval; /* 0: empty */
    double blocks;
};

/* The old block of a realloc whose new one is yet to come. */
struct moving_block {
    uint32_t site;
    double bytes; /* 0: there is none */
};

struct replay {
    struct heap_profile *profile;
    const struct heap_options *options;
    struct heap_selection *selection;
    struct heap_ledger ledger;
    GArray *processes;                  /* struct process_state */
    GArray *last_allocations;           /* uint64_t: for each thread, the address that it allocated last */
    GArray *moving_blocks;              /* struct moving_block, for each thread */
    GArray *intervals;                  /* uint64_t */
    GArray *stack_sites;                /* uint32_t: for each stack, its site plus 2; 1 if not selected */
    struct known_weight *known_weights; /* by a hash of the size */
    struct number_map other_sites, releases;
    bool by_work, is_counting;
    uint64_t work; /* events that allocated or mapped, since counting began */
    GArray *forks; /* uint32_t: the processes that are yet to be forked, the latest first */
    uint64_t next_fork_time;
    struct scan_replay *scans; /* these two: heap_replay_scan.h */
    uint64_t next_inheritance;
    bool tracks_releases;
};

/* What a recorded block stands for. Dividing by the chance that it was picked leaves no bias. */
struct estimate {
    double blocks, bytes;
    double variance; /* of `blocks` */
};

uint32_t replay_new_site(struct replay *replay, uint32_t stack, uint32_t owner, bool is_pool);
void replay_track_release(struct replay *replay, const struct event *event, uint32_t site,
                          struct estimate estimate);

static inline struct estimate estimate_block(const struct replay *replay, uint64_t size, unsigned interval)
{
    if (interval == 0)
        return (struct estimate){1, (double)size, 0};
    struct known_weight *known = &replay->known_weights[hash_index(size, KNOWN_WEIGHT_BITS)];
    if (known->size != size || known->interval != interval)
        *known = (struct known_weight){
            size, interval, sample_weight(size, g_array_index(replay->intervals, uint64_t, interval))};
    double blocks = known->blocks;
    /* Whole bytes add and subtract exactly, so that a site that freed everything holds nothing. */
    return (struct estimate){blocks, round(blocks * (double)size), blocks * (blocks - 1)};
}

static inline double bytes_variance(struct estimate estimate, uint64_t size)
{
    return estimate.variance * (double)size * (double)size;
}

static inline struct process_state *process_of(const struct replay *replay, const struct event *event)
{
    return &g_array_index(replay->processes, struct process_state, event->process);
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
            *known = replay_new_site(replay, stack, NO_OWNER, false) + 2;
        return *known - 2;
    }
    uint32_t owner = split == HEAP_SPLIT_THREAD    ? thread
                     : split == HEAP_SPLIT_PROCESS ? event->process
                                                   : NO_OWNER;
    uint64_t key = (uint64_t)stack << 32 | (uint32_t)(owner << 1 | is_pool);
    uint32_t known = number_map_get(&replay->other_sites, key);
    if (known == 0) {
        known = replay_new_site(replay, stack, owner, is_pool) + 2;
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
    bool is_selected = event->size >= options->min_size && event->time <= options->allocated_until - 1 &&
                       recording_counts_process(replay->profile->recording, event->process) &&
                       (!options->thread || heap_selection_has_thread(replay->selection, event->thread));
    uint32_t site = is_selected ? site_of(replay, event, event->stack, event->thread) : NO_SITE;
    return (struct heap_block){
        .address = event->address,
        .time = event->time,
        .size = MIN(event->size, HEAP_BLOCK_MAX_SIZE),
        .interval = interval,
        .is_counted = replay->is_counting,
        .site = site,
        .thread = site == NO_SITE ? event->stack : event->thread,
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

/* `event` is the free, or NULL where the block went in another way. */
static ALWAYS_INLINE struct estimate count_free(struct replay *replay, const struct heap_block *block,
                                                const struct event *event)
{
    struct estimate estimate = estimate_block(replay, block->size, block->interval);
    struct heap_change *change = heap_ledger_hold(&replay->ledger, block->site, -estimate.bytes);
    if (event && event->flags & EVENT_REALLOCATION) {
        change->not_returned += estimate.bytes;
        g_array_index(replay->moving_blocks, struct moving_block, event->thread) =
            (struct moving_block){block->site, estimate.bytes};
    } else {
        change->lowest = MIN(change->lowest, heap_change_kept(change));
    }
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

static inline void replay_count_others(struct replay *replay, double allocations, double frees)
{
    if (!replay->is_counting)
        return;
    replay->ledger.slice->other_allocations += allocations;
    replay->ledger.slice->other_frees += frees;
}

static inline void count_lifetime(struct replay *replay, const struct heap_block *block,
                                  struct estimate estimate)
{
    if (!block->is_counted)
        return;
    uint64_t lifetime = replay->ledger.now - MIN(block->time, replay->ledger.now);
    add_to_bucket(replay->profile->lifetimes, MAX(lifetime, CLOCK_STEP_NS), estimate);
    if (!block->interval &&
        g_array_index(replay->last_allocations, uint64_t, block->thread) == block->address)
        heap_profile_site(replay->profile, block->site)->cost.temporary++;
}

#endif
