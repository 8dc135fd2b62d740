#include "decoder/analysis/heap/heap_replay_resident.h"

#include "decoder/base/compare.h"

enum { MANY_BLOCKS = 100000 };

static struct process_state *state_at(const struct replay *replay, uint32_t process)
{
    return &g_array_index(replay->processes, struct process_state, process);
}

static int compare_latest_first(const void *left, const void *right, void *recording)
{
    uint64_t a = recording_process(recording, *(const uint32_t *)left)->start_time;
    uint64_t b = recording_process(recording, *(const uint32_t *)right)->start_time;
    return COMPARE(b, a);
}

static GArray *list_forks(struct recording *recording)
{
    GArray *forks = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = recording->processes->len; index-- > 0;)
        if (recording_process(recording, index)->is_forked &&
            recording_process(recording, index)->parent < index)
            g_array_append_val(forks, index);
    g_array_sort_with_data(forks, compare_latest_first, recording);
    return forks;
}

void replay_forks_until(struct replay *replay, uint64_t time)
{
    struct recording *recording = replay->profile->recording;
    if (!replay->forks)
        replay->forks = list_forks(recording);
    for (GArray *forks = replay->forks; forks->len > 0; g_array_set_size(forks, forks->len - 1)) {
        uint32_t index = g_array_index(forks, uint32_t, forks->len - 1);
        const struct process *process = recording_process(recording, index);
        replay->next_fork_time = process->start_time;
        if (process->start_time > time)
            return;
        struct process_state *child = state_at(replay, index), *parent = state_at(replay, process->parent);
        footprint_inherit(&child->footprint, &parent->footprint);
        child->has_unseen_parent = parent->has_unseen_parent || parent->interval || parent->summarised ||
                                   recording_process(recording, process->parent)->misses_events;
    }
    replay->next_fork_time = UINT64_MAX;
}

typedef void holding_visitor(void *context, uint32_t site, double bytes);

struct holding_visit {
    const struct replay *replay;
    holding_visitor *visit;
    void *context;
};

static void visit_held_block(void *context, const struct heap_block *block)
{
    const struct holding_visit *holdings = context;
    if (block->site != NO_SITE)
        holdings->visit(holdings->context, block->site,
                        estimate_block(holdings->replay, block->size, block->interval).bytes);
}

static void visit_holdings(const struct replay *replay, const struct process_state *state,
                           holding_visitor *visit, void *context)
{
    for (size_t space = 0; space < G_N_ELEMENTS(state->blocks); space++)
        heap_blocks_visit(&state->blocks[space], visit_held_block,
                          &(struct holding_visit){replay, visit, context});
    if (!state->summarised)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, state->summarised);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);)
        visit(context, ((struct summarised *)value)->site, ((struct summarised *)value)->held);
}

struct allocator_total {
    const struct heap_profile *profile;
    double bytes;
};

/* A pool's blocks lie in other blocks, or in mappings. */
static void add_unless_pool(void *context, uint32_t site, double bytes)
{
    struct allocator_total *total = context;
    total->bytes += heap_profile_site(total->profile, site)->is_pool ? 0 : bytes;
}

static enum unplaced unplaced_of(const struct process *process, const struct process_state *state)
{
    if (state->first_interval)
        return UNPLACED_SAMPLED;
    if (process->events_from || state->interval)
        return UNPLACED_RING;
    return process->misses_events ? UNPLACED_MISSED : UNPLACED_NONE;
}

struct block_source {
    const struct heap_blocks *blocks;
    struct heap_blocks_walk walk;
};

static bool next_placed_block(void *context, bool is_first, struct placed_block *placed)
{
    struct block_source *source = context;
    if (is_first) {
        heap_blocks_walk_deinit(&source->walk);
        heap_blocks_walk_init(&source->walk, source->blocks);
    }
    struct heap_block block;
    if (!heap_blocks_walk_next(&source->walk, &block))
        return false;
    *placed = (struct placed_block){block.address, block.address + block.size, .site = block.site};
    return true;
}

static void break_down(struct replay *replay, const struct event *event, const struct memory_map *map,
                       struct breakdown *breakdown)
{
    const struct process *process = recording_process(replay->profile->recording, event->process);
    const struct process_state *state = process_of(replay, event);
    struct allocator_total total = {replay->profile, 0};
    visit_holdings(replay, state, add_unless_pool, &total);
    struct block_source source = {.blocks = &state->blocks[0]};
    struct heap_layout layout = {
        .next_block = next_placed_block,
        .context = &source,
        .footprint = &state->footprint,
        .live_bytes = total.bytes,
        .unplaced = unplaced_of(process, state),
        .has_unseen_parent =
            state->has_unseen_parent || (process->is_forked && process->parent == NO_PROCESS),
    };
    breakdown_add(breakdown, map, &layout);
    heap_blocks_walk_deinit(&source.walk);
}

/* A breakdown sorts the live blocks, and a long run has many maps that are much alike. */
static bool is_like_the_last(struct process_state *state, const struct memory_map *map)
{
    double blocks = (double)state->blocks[0].count, bytes = (double)memory_map_resident_bytes(map);
    if (blocks >= MANY_BLOCKS && fabs(blocks - state->last_map.blocks) < blocks / 10 &&
        fabs(bytes - state->last_map.bytes) < bytes / 20)
        return true;
    state->last_map.blocks = blocks;
    state->last_map.bytes = bytes;
    return false;
}

/* The present matters more than the past, so recorded maps count only where no process can be read. */
void replay_memory_map(struct replay *replay, const struct event *event)
{
    const struct heap_profile *profile = replay->profile;
    if (!profile->breakdowns || running_processes_are_read(profile->running))
        return;
    struct memory_map *map = memory_map_take_event(&process_of(replay, event)->partial_map, event);
    if (!map || is_like_the_last(process_of(replay, event), map)) {
        memory_map_free(map);
        return;
    }
    replay_forks_until(replay, event->time);
    struct breakdown breakdown = breakdown_new(event->process, event->time);
    breakdown.all_live_bytes = replay->ledger.held;
    break_down(replay, event, map, &breakdown);
    g_array_append_val(profile->breakdowns, breakdown);
    memory_map_free(map);
}

static void add_to_site(void *held, uint32_t site, double bytes)
{
    ((double *)held)[site] += bytes;
}

static void add_to_total(void *total, uint32_t site G_GNUC_UNUSED, double bytes)
{
    *(double *)total += MAX(bytes, 0);
}

static void add_up_holdings(const struct replay *replay, const struct process_state *state,
                            struct running_process *running)
{
    guint site_count = replay->profile->sites->len;
    g_autofree double *held = g_new0(double, site_count);
    visit_holdings(replay, state, add_to_site, held);
    for (uint32_t site = 0; site < site_count; site++) {
        running->live_bytes += MAX(held[site], 0);
        if (held[site] > held[running->largest_site])
            running->largest_site = site;
    }
}

void replay_survey_process(struct replay *replay, const struct event *event)
{
    struct heap_profile *profile = replay->profile;
    if (profile->breakdowns)
        replay_forks_until(replay, event->time);
    struct running_process *running = running_processes_get(profile->running, event->process);
    if (!running) {
        if (profile->running && recording_process(profile->recording, event->process)->ended != ENDED_EXEC &&
            recording_process(profile->recording, event->process)->ended != ENDED_DETACHED)
            visit_holdings(replay, process_of(replay, event), add_to_total,
                           &profile->running->ended_live_bytes);
        return;
    }
    add_up_holdings(replay, process_of(replay, event), running);
    profile->running->live_bytes += running->live_bytes;
    if (!profile->breakdowns || !running->map)
        return;
    if (profile->breakdowns->len == 0) {
        struct breakdown breakdown = breakdown_new(NO_PROCESS, profile->end_time);
        g_array_append_val(profile->breakdowns, breakdown);
    }
    break_down(replay, event, running->map, &g_array_index(profile->breakdowns, struct breakdown, 0));
}
