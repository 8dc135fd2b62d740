#include "decoder/read/native/ring_summary.h"

#include "decoder/read/native/block_reader.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run.h"
#include "recorder/base/heap_amounts.h"
#include "recorder/base/sample_weight.h"

/* Amounts by the recording's stack numbers, to which several of the image's ids may lead. */
struct heap_state {
    GArray *stacks; /* struct stack_amounts */
    struct number_map indexes;
};

static struct heap_state state_new(void)
{
    return (struct heap_state){.stacks = g_array_new(false, false, sizeof(struct stack_amounts))};
}

static void state_deinit(struct heap_state *state)
{
    g_array_unref(state->stacks);
    number_map_deinit(&state->indexes);
}

static struct stack_amounts *state_at(const struct heap_state *state, unsigned index)
{
    return &g_array_index(state->stacks, struct stack_amounts, index);
}

static uint64_t key_of(uint64_t stack, bool is_pool)
{
    return stack << 1 | is_pool;
}

static double *amounts_of(struct heap_state *state, uint64_t stack, bool is_pool)
{
    uint32_t index = number_map_get(&state->indexes, key_of(stack, is_pool));
    if (!index) {
        struct stack_amounts none = {.stack = stack, .is_pool = is_pool};
        g_array_append_val(state->stacks, none);
        number_map_put(&state->indexes, key_of(stack, is_pool), index = state->stacks->len);
    }
    return state_at(state, index - 1)->amounts;
}

static struct heap_state state_of_point(const struct run_image *image, const struct heap_point *point)
{
    struct heap_state state = state_new();
    for (unsigned index = 0; index < point->stacks->len; index++) {
        const struct stack_amounts *entry = &g_array_index(point->stacks, struct stack_amounts, index);
        double *amounts = amounts_of(
            &state, stack_decoder_stack(image->image.families[FAMILY_STACK], entry->stack), entry->is_pool);
        for (int at = 0; at < AMOUNT_COUNT; at++)
            amounts[at] += entry->amounts[at];
    }
    return state;
}

static bool is_summarised(const struct run_image *image, const struct event *event)
{
    return event->time < image->process.events_from &&
           (event->kind == EVENT_ALLOCATION || event->kind == EVENT_FREE);
}

size_t ring_drop_summarised(const struct run_image *image, struct event *events, size_t count)
{
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        if (!is_summarised(image, &events[index]))
            events[kept++] = events[index];
    }
    return kept;
}

static void fold_event(const struct run_image *image, struct heap_state *state, const struct event *event,
                       uint64_t *interval)
{
    const struct ring_facts *facts = image->image.families[FAMILY_RING];
    if (facts->sampling_interval &&
        (event->kind == EVENT_SAMPLING || event->time > image_time(&image->image, facts->sampling_ticks)))
        *interval = facts->sampling_interval;
    if (!is_summarised(image, event))
        return;
    double weight = sample_weight(
        event->size, event->flags & EVENT_FIRST_INTERVAL ? image->process.sample_interval : *interval);
    if (event->kind == EVENT_ALLOCATION)
        amounts_add_allocation(amounts_of(state, event->stack, event->flags & EVENT_POOL), event->size,
                               weight, event->flags & EVENT_REALLOCATION);
    else if (event->flags & EVENT_KNOWS_BLOCK)
        amounts_add_live(amounts_of(state, event->origin, event->flags & EVENT_POOL), -1, event->size,
                         weight);
}

static void fold_early_events(struct run_image *image, struct heap_state *state)
{
    struct block_reader reader = {0};
    struct event events[LANE_BATCH];
    for (unsigned index = 0; index < image->blocks->len; index++) {
        const struct block *block = block_at(image->blocks, index);
        uint64_t interval = image->process.sample_interval;
        if (image_time(&image->image, block->header.start.ticks) >= image->process.events_from)
            continue;
        block_reader_start(&reader, &image->image, block, NULL);
        while (!block_reader_is_done(&reader)) {
            size_t count = block_reader_read(&reader, events, LANE_BATCH);
            for (size_t at = 0; at < count; at++)
                fold_event(image, state, &events[at], &interval);
        }
    }
    block_reader_deinit(&reader);
}

static struct event event_at(const struct run_image *image, enum event_kind kind, uint64_t time)
{
    return (struct event){
        .time = time, .process = image->image.process, .thread = image->first_thread, .kind = (uint8_t)kind};
}

static const void *keep_summary(struct ring *ring, const void *summary, size_t size)
{
    void *copy = g_memdup2(summary, size);
    g_ptr_array_add(ring->summaries, copy);
    return copy;
}

/* Adds the event that leads from `earlier` to `entry`, and moves `entry` back. */
static void step_back(struct run_image *image, struct stack_amounts *entry, const double *earlier,
                      uint64_t time)
{
    double change[AMOUNT_COUNT];
    bool has_changed = false;
    for (int at = 0; at < AMOUNT_COUNT; at++) {
        change[at] = entry->amounts[at] - earlier[at];
        has_changed |= change[at] != 0;
        entry->amounts[at] = earlier[at];
    }
    if (!has_changed)
        return;
    struct heap_summary summary = {
        .allocations = change[AMOUNT_ALLOCATIONS],
        .reallocations = change[AMOUNT_REALLOCATIONS],
        .bytes = change[AMOUNT_BYTES],
        .live_blocks = change[AMOUNT_LIVE_BLOCKS],
        .live_bytes = change[AMOUNT_LIVE_BYTES],
        .bytes_variance = change[AMOUNT_BYTES_VARIANCE],
        .live_bytes_variance = change[AMOUNT_LIVE_BYTES_VARIANCE],
    };
    struct event event = event_at(image, EVENT_HEAP_SUMMARY, time);
    event.stack = (uint32_t)entry->stack;
    event.flags = entry->is_pool ? EVENT_POOL : 0;
    event.heap_summary = keep_summary(image->ring, &summary, sizeof summary);
    g_array_append_val(image->ring->events, event);
}

/* A stack that a point left out for being small is taken to have been as it was later, up to the floor. That
 * can hide growth below the floor, but never invents any. */
static void step_back_to(struct run_image *image, struct heap_state *state, const struct heap_point *point,
                         uint64_t time)
{
    struct heap_state known = point ? state_of_point(image, point) : state_new();
    for (unsigned index = 0; index < known.stacks->len; index++)
        amounts_of(state, state_at(&known, index)->stack, state_at(&known, index)->is_pool);
    for (unsigned index = 0; index < state->stacks->len; index++) {
        struct stack_amounts *entry = state_at(state, index), guess = {0};
        uint32_t found = number_map_get(&known.indexes, key_of(entry->stack, entry->is_pool));
        if (!found && point && point->floor > 0) {
            guess = *entry;
            if (guess.amounts[AMOUNT_LIVE_BYTES] > (double)point->floor)
                guess.amounts[AMOUNT_LIVE_BYTES] = (double)point->floor;
        }
        step_back(image, entry, found ? state_at(&known, found - 1)->amounts : guess.amounts, time);
    }
    state_deinit(&known);
}

/* Falls come before rises, so that no peak appears that never was. */
static int compare_summaries(const void *first, const void *second)
{
    const struct event *a = first, *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->heap_summary->live_bytes > 0) - (b->heap_summary->live_bytes > 0);
}

static uint64_t time_of_point(const struct run_image *image, const struct heap_point *point)
{
    return MIN(image_time(&image->image, point->ticks), image->process.events_from - 1);
}

static void summarise_heap(struct run_image *image, const struct checkpoint *checkpoint)
{
    const struct heap_point *points = checkpoint->points;
    struct heap_state state = state_of_point(image, &points[checkpoint->point_count - 1]);
    fold_early_events(image, &state);
    for (size_t index = checkpoint->point_count; index-- > 0;)
        step_back_to(image, &state, index > 0 ? &points[index - 1] : NULL,
                     time_of_point(image, &points[index]));
    state_deinit(&state);
    g_array_sort(image->ring->events, compare_summaries);
    for (size_t index = 0; index < checkpoint->point_count; index++) {
        struct event event = event_at(image, EVENT_RESIDENT, time_of_point(image, &points[index]));
        event.size = points[index].resident_bytes;
        if (event.size > 0)
            g_array_append_val(image->ring->events, event);
    }
}

static void summarise_calls(struct run_image *image, const struct checkpoint *checkpoint)
{
    const struct timebase *timebase = &image->run->timebase;
    for (unsigned index = 0; index < checkpoint->functions->len; index++) {
        const struct function_totals *totals =
            &g_array_index(checkpoint->functions, struct function_totals, index);
        struct call_summary summary = {
            .calls = (uint64_t)totals->calls,
            .aborted = (uint64_t)totals->calls - (uint64_t)totals->returns,
            .total_ns =
                timebase_span(timebase, (uint64_t)MAX(MAX(totals->total_ticks, totals->self_ticks), 0)),
            .self_ns = timebase_span(timebase, (uint64_t)MAX(totals->self_ticks, 0)),
            .max_ns = timebase_span(timebase, totals->max_ticks),
        };
        struct event event = event_at(image, EVENT_CALL_SUMMARY, image->process.start_time);
        event.location = stack_decoder_location(image->image.families[FAMILY_STACK], totals->function);
        event.call_summary = keep_summary(image->ring, &summary, sizeof summary);
        g_array_append_val(image->ring->events, event);
    }
}

void ring_summarise(struct run_image *image)
{
    const struct checkpoint *checkpoint = image->ring ? image->ring->checkpoint : NULL;
    if (!checkpoint || checkpoint->resets != control_resets_of(image->state.control))
        return;
    struct process *process = &image->process;
    process->events_from =
        MAX(image_time(&image->image, checkpoint_ticks(checkpoint)), process->start_time) + 1;
    process->earlier_peak_bytes = checkpoint->peak_bytes;
    process->earlier_peak_time = MIN(image_time(&image->image, checkpoint->peak_ticks), process->events_from);
    summarise_heap(image, checkpoint);
    summarise_calls(image, checkpoint);
}

void ring_append_events(const struct run_image *image, GArray *events)
{
    if (image->ring)
        g_array_append_vals(events, image->ring->events->data, image->ring->events->len);
    /* The event that announced the change may be in a block that was dropped, or came before a reset. */
    const struct ring_facts *facts = image->image.families[FAMILY_RING];
    uint64_t changed = image_time(&image->image, facts->sampling_ticks);
    uint64_t kept_from =
        MAX(image->process.events_from, image->process.start_time + image->state.reset_us * 1000);
    if (facts->sampling_interval && changed < kept_from) {
        struct event event = event_at(image, EVENT_SAMPLING, changed);
        event.size = facts->sampling_interval;
        g_array_append_val(events, event);
    }
}
