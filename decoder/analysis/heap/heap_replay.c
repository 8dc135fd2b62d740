#include "decoder/analysis/heap/heap_replay.h"

#include "decoder/analysis/heap/heap_replay_process.h"
#include "decoder/analysis/heap/heap_replay_resident.h"
#include "decoder/analysis/heap/heap_replay_ring.h"
#include "decoder/analysis/heap/heap_replay_scan.h"
#include "decoder/analysis/heap/heap_replay_state.h"
#include "decoder/read/reader.h"

enum { PREFETCH_DISTANCE = 12, MAX_INTERVALS = 1 << 14 };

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
    if (replay->profile->processes)
        g_array_set_size(replay->profile->processes, recording->processes->len);
    g_array_set_size(replay->last_allocations, recording->threads->len);
    g_array_set_size(replay->moving_blocks, recording->threads->len);
    g_array_set_size(replay->stack_sites, recording->interned.stacks->len);
}

static inline struct heap_blocks *blocks_of(const struct replay *replay, const struct event *event)
{
    return &process_of(replay, event)->blocks[(event->flags & EVENT_POOL) != 0];
}

static void finish_move(struct replay *replay, uint32_t thread)
{
    struct moving_block *old = &g_array_index(replay->moving_blocks, struct moving_block, thread);
    if (old->bytes > 0)
        heap_ledger_hold(&replay->ledger, old->site, 0)->not_returned -= old->bytes;
    old->bytes = 0;
}

static inline void on_allocation(struct replay *replay, const struct event *event)
{
    struct heap_blocks *blocks = blocks_of(replay, event);
    replay_note_footprint(replay, event);
    struct heap_block block = block_of(replay, event, process_of(replay, event)->interval), replaced;
    if (heap_blocks_put(blocks, &block, &replaced) && replaced.site != NO_SITE)
        count_free(replay, &replaced, NULL);
    if (block.site != NO_SITE)
        count_allocation(replay, &block, event->flags & EVENT_REALLOCATION);
    else
        replay_count_others(replay, estimate_block(replay, block.size, block.interval).blocks, 0);
    if (event->flags & EVENT_REALLOCATION)
        finish_move(replay, event->thread);
    g_array_index(replay->last_allocations, uint64_t, event->thread) = event->address;
}

static void free_unseen(struct replay *replay, const struct event *event)
{
    replay_free_inherited(replay, event);
    if (event->flags & EVENT_KNOWS_BLOCK)
        replay_free_summarised(replay, event);
    else if (event->size && event->size >= replay->options->min_size &&
             heap_selection_has_stack(replay->selection, event->stack))
        replay_track_release(replay, event, NO_SITE, (struct estimate){1, (double)event->size, 0});
}

static inline void on_free(struct replay *replay, const struct event *event)
{
    struct heap_block block;
    if (!heap_blocks_take(blocks_of(replay, event), event->address, &block)) {
        free_unseen(replay, event);
    } else if (block.site != NO_SITE) {
        struct estimate estimate = count_free(replay, &block, event);
        count_lifetime(replay, &block, estimate);
        if (replay->tracks_releases)
            replay_track_release(replay, event, block.site, estimate);
    } else {
        replay_count_others(replay, 0, estimate_block(replay, block.size, block.interval).blocks);
    }
}

static bool runs(const struct replay *replay, uint32_t process)
{
    return recording_process(replay->profile->recording, process)->ended == ENDED_RUNNING;
}

static void on_rare_event(struct replay *replay, const struct event *event)
{
    /* Of a process that the focus was forked from, only the blocks matter. */
    if (!recording_counts_process(replay->profile->recording, event->process) &&
        event->kind != EVENT_PROCESS_END && event->kind != EVENT_SAMPLING)
        return;
    switch (event->kind) {
    case EVENT_MAP:
    case EVENT_UNMAP:
        replay_mapping(replay, event);
        break;
    case EVENT_RESIDENT:
        replay_resident(replay, event);
        break;
    case EVENT_MEMORY_MAP:
        replay_memory_map(replay, event);
        break;
    case EVENT_SAMPLING:
        process_of(replay, event)->interval = interval_number(replay, event->size, event->time);
        break;
    case EVENT_HEAP_SUMMARY:
        if (!replay->profile->is_mappings)
            replay_summary(replay, event);
        break;
    case EVENT_PROCESS_END:
        if (replay->ledger.goes_on && runs(replay, event->process))
            break;
        replay_survey_process(replay, event);
        replay_process_end(replay, event);
        process_state_clear(process_of(replay, event));
        replay_judge_scan(replay, event);
        break;
    case EVENT_SCAN:
        replay_scan(replay, event);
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

static inline void prefetch(const struct replay *replay, const struct event *event)
{
    if (is_heap_event(event) && heap_blocks_is_large(blocks_of(replay, event)))
        heap_blocks_prefetch(blocks_of(replay, event), event->address);
}

static void on_events(void *context, const struct event *events, size_t count)
{
    struct replay *replay = context;
    meet_processes(replay);
    uint64_t to = replay->options->to ? replay->options->to : UINT64_MAX;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->time > to)
            continue;
        if (events + count - event > PREFETCH_DISTANCE)
            prefetch(replay, event + PREFETCH_DISTANCE);
        if (G_UNLIKELY(event->time >= replay->next_inheritance))
            replay_inherit_until(replay, event->time);
        if (!replay->is_counting && event->time >= replay->options->from)
            start_counting(replay);
        uint64_t position = replay->by_work ? replay->work : event->time;
        if (position >= replay->ledger.slice_end)
            heap_ledger_advance(&replay->ledger, position);
        replay->ledger.now = event->time;
        if (event->kind == EVENT_ALLOCATION || event->kind == EVENT_MAP) {
            replay->work += replay->is_counting;
            replay->ledger.slice->last_time = event->time;
        }

        if (!is_heap_event(event))
            on_rare_event(replay, event);
        else if (replay->profile->is_mappings)
            replay_count_others(replay, event->kind == EVENT_ALLOCATION, event->kind == EVENT_FREE);
        else if (event->kind == EVENT_ALLOCATION)
            on_allocation(replay, event);
        else
            on_free(replay, event);
    }
}

static void replay_init(struct replay *replay, struct heap_profile *profile, struct heap_selection *selection,
                        bool by_work)
{
    *replay = (struct replay){
        .profile = profile,
        .options = selection->options,
        .selection = selection,
        .processes = g_array_new(false, true, sizeof(struct process_state)),
        .last_allocations = g_array_new(false, true, sizeof(uint64_t)),
        .moving_blocks = g_array_new(false, true, sizeof(struct moving_block)),
        .intervals = g_array_new(false, true, sizeof(uint64_t)),
        .known_weights = g_new0(struct known_weight, 1 << KNOWN_WEIGHT_BITS),
        .stack_sites = g_array_new(false, true, sizeof(uint32_t)),
        .by_work = by_work,
        .tracks_releases = selection->options->track_releases || profile->reach,
    };
    g_array_set_clear_func(replay->processes, process_state_clear);
    g_array_set_size(replay->intervals, 1);
    heap_ledger_init(&replay->ledger, profile);
}

static void replay_deinit(struct replay *replay)
{
    g_array_unref(replay->processes);
    g_array_unref(replay->last_allocations);
    g_array_unref(replay->moving_blocks);
    g_array_unref(replay->intervals);
    g_free(replay->known_weights);
    g_clear_pointer(&replay->forks, g_array_unref);
    g_array_unref(replay->stack_sites);
    number_map_deinit(&replay->other_sites);
    number_map_deinit(&replay->releases);
}

static void play_stream(struct replay *replay)
{
    struct recording *recording = replay->profile->recording;
    meet_processes(replay);
    recording->focus_has_fork_parents = true;
    replay_scans_begin(replay);
    recording_stream(recording, on_events, replay);
    recording->focus_has_fork_parents = false;
    replay_scans_end(replay);
    if (!replay->is_counting)
        start_counting(replay);
}

uint64_t heap_replay(struct heap_profile *profile, struct heap_selection *selection, bool by_work)
{
    struct replay replay;
    replay_init(&replay, profile, selection, by_work);
    play_stream(&replay);
    heap_ledger_finish(&replay.ledger);
    replay_deinit(&replay);
    return replay.work;
}

struct kept_replay {
    struct replay replay;
    /* As they were before the running processes were taken to end. */
    struct heap_profile profile;
    struct heap_ledger ledger;
    double ended_live_bytes;
};

static void drop_figures(struct heap_profile *profile)
{
    g_array_unref(profile->sites);
    heap_timeline_deinit(&profile->timeline);
}

/* All that a replay writes to a profile that has no releases, breakdowns or scans. */
static void copy_figures(struct heap_profile *copy, const struct heap_profile *profile)
{
    copy->sites = g_array_copy(profile->sites);
    heap_timeline_copy(&copy->timeline, &profile->timeline);
    copy->totals = profile->totals;
    copy->peak_time = profile->peak_time;
    copy->highest_reading = profile->highest_reading;
    copy->last_reading = profile->last_reading;
    copy->largest_process_bytes = profile->largest_process_bytes;
    copy->largest_process = profile->largest_process;
    memcpy(copy->sizes, profile->sizes, sizeof copy->sizes);
    memcpy(copy->lifetimes, profile->lifetimes, sizeof copy->lifetimes);
    copy->sample_interval = profile->sample_interval;
    copy->sampled_from = profile->sampled_from;
}

static void resume(struct kept_replay *kept, struct heap_profile *profile, struct heap_selection *selection,
                   uint64_t end)
{
    struct replay *replay = &kept->replay;
    replay->profile = profile;
    replay->options = selection->options;
    replay->selection = selection;
    drop_figures(profile);
    copy_figures(profile, &kept->profile);
    heap_ledger_copy(&replay->ledger, &kept->ledger, profile);
    drop_figures(&kept->profile);
    g_array_unref(kept->ledger.accounts);
    heap_ledger_extend(&replay->ledger, end);
    if (profile->running)
        profile->running->ended_live_bytes = kept->ended_live_bytes;
}

/* Their blocks stay in the tables, for the next time. */
static void end_running_processes(struct replay *replay)
{
    const struct recording *recording = replay->profile->recording;
    replay->ledger.goes_on = false;
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        if (!runs(replay, index))
            continue;
        const struct event end = {.time = recording_process(recording, index)->end_time, .process = index};
        heap_ledger_advance(&replay->ledger, replay->by_work ? replay->work : end.time);
        replay->ledger.now = end.time;
        replay_survey_process(replay, &end);
        replay_process_end(replay, &end);
    }
}

uint64_t heap_replay_further(struct kept_replay **earlier, struct heap_profile *profile,
                             struct heap_selection *selection, bool by_work, uint64_t end)
{
    struct kept_replay *kept = *earlier;
    if (kept) {
        resume(kept, profile, selection, end);
    } else {
        kept = *earlier = g_new0(struct kept_replay, 1);
        replay_init(&kept->replay, profile, selection, by_work);
    }
    struct replay *replay = &kept->replay;
    replay->ledger.goes_on = recording_runs(profile->recording);
    play_stream(replay);

    copy_figures(&kept->profile, profile);
    heap_ledger_copy(&kept->ledger, &replay->ledger, &kept->profile);
    kept->ended_live_bytes = profile->running ? profile->running->ended_live_bytes : 0;
    end_running_processes(replay);
    heap_ledger_finish(&replay->ledger);
    return replay->work;
}

void kept_replay_free(struct kept_replay *kept)
{
    replay_deinit(&kept->replay);
    drop_figures(&kept->profile);
    g_array_unref(kept->ledger.accounts);
    g_free(kept);
}
