#include "decoder/read/native/lanes.h"

#include "decoder/base/compare.h"
#include "decoder/read/bookmark.h"
#include "decoder/read/calls/call_details.h"
#include "decoder/read/calls/short_calls.h"
#include "decoder/read/leaks/leak_decode.h"
#include "decoder/read/native/block_reader.h"
#include "decoder/read/native/resumption.h"
#include "decoder/read/native/ring_summary.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run.h"
#include "recorder/format/short_calls.h"

_Static_assert((int)SHORT_CALLS_MAX_OPEN < (int)LANE_BATCH, "they and a gap are one batch");

enum {
    AHEAD_BLOCKS = 4,
    AHEAD_LANE_LIMIT = 4 /* with more lanes than this, one block ahead in each keeps the workers busy */
};

struct thread_lane {
    struct lane lane;
    struct run_image *image;
    const struct block *next, *end;
    struct block_load *ahead[AHEAD_BLOCKS]; /* of the blocks from `next` on; NULL where not begun */
    struct block_reader reader;
    struct block_progress progress; /* only under a bookmark */
    uint64_t last_time;
    size_t handler_depth; /* calls that this lane has been seen to enter, if it is a handler's under a ring */
    bool is_finished;
};

struct process_lane {
    struct lane lane;
    struct run_image *image;
    GArray *events; /* struct event */
    size_t next;
    bool is_finished;
};

static struct event event_of(const struct run_image *image, enum event_kind kind, uint32_t thread,
                             uint64_t time)
{
    return (struct event){
        .time = time, .process = image->image.process, .thread = thread, .kind = (uint8_t)kind};
}

/* A lane is asked for more only when all its events have been passed on, so the last lane to run dry is the
 * one that can end the process. */
static size_t finish_lane(struct run_image *image, bool *is_finished, struct event *events)
{
    if (*is_finished)
        return 0;
    *is_finished = true;
    if (--image->open_lanes > 0)
        return 0;
    *events = event_of(image, EVENT_PROCESS_END, image->first_thread, image->process.end_time);
    return 1;
}

static void start_next_block(struct thread_lane *lane)
{
    struct run *run = lane->image->run;
    const struct block *block = lane->next++;
    struct block_load *load = lane->ahead[0];
    memmove(lane->ahead, lane->ahead + 1, sizeof lane->ahead - sizeof *lane->ahead);
    lane->ahead[AHEAD_BLOCKS - 1] = NULL;
    ptrdiff_t depth =
        MIN(lane->image->open_lanes > AHEAD_LANE_LIMIT ? 1 : AHEAD_BLOCKS, lane->end - lane->next);
    for (ptrdiff_t index = 0; index < depth; index++) {
        if (!lane->ahead[index] && block_is_worth_loading_ahead(run, lane->next + index))
            lane->ahead[index] = block_load_begin(run, lane->next + index, true);
    }
    block_reader_start(&lane->reader, &lane->image->image, block, load);
    lane->progress = resumption_start_block(lane->image, block);
    run->source.done_bytes += block->record_bytes;
}

static bool gap_follows(const struct thread_lane *lane)
{
    const struct block_header *done = &lane->reader.block->header;
    if (lane->reader.has_failed)
        return true;
    if (lane->next == lane->end)
        return done->control != lane->image->state.control || lane->image->state.stop != STOP_NONE;
    return lane->next->header.order != done->order + 1 || lane->next->header.control != done->control;
}

/* How many of the calls that are open at the block's start had been entered by `time`. */
static uint64_t count_lasting_calls(struct run_image *image, const struct block *block, uint64_t time)
{
    enum { AGE_PRECISION_NS = 100 }; /* far less than it takes to begin a block */
    struct block_reader reader = {0};
    struct event events[LANE_BATCH];
    uint64_t count = 0, age = 0;
    bool has_ended = false;
    block_reader_start(&reader, &image->image, block, NULL);
    while (!has_ended && !block_reader_is_done(&reader)) {
        const struct event *end = events + block_reader_read(&reader, events, LANE_BATCH);
        for (const struct event *event = events; !has_ended && event < end; event++) {
            if (event->kind == EVENT_OPEN_CALL && event->time <= time + age + AGE_PRECISION_NS)
                count = event->size + 1;
            has_ended = event->kind == EVENT_OPEN_CALL && event->size + 1 >= event->address;
            age = event->kind == EVENT_CALL_AGE ? event->size : 0;
        }
    }
    block_reader_deinit(&reader);
    return count;
}

/* Calls that are known to last through the gap go on, and what is missing of them shows as one callee. */
static size_t write_gap(struct thread_lane *lane, struct event *events)
{
    struct run_image *image = lane->image;
    const struct block *done = lane->reader.block;
    events[0] = event_of(image, EVENT_GAP, done->thread, lane->last_time);
    if (done->is_kept && !lane->reader.has_failed && lane->next < lane->end &&
        lane->next->header.control == done->header.control)
        events[0].size = count_lasting_calls(image, lane->next, lane->last_time);
    if (events[0].size == 0)
        return 1;
    const struct location missing = {.kind = LOCATION_INTERNAL, .function = "(not kept)"};
    events[1] = event_of(image, EVENT_ENTER, done->thread, lane->last_time);
    events[1].location = interned_add_location(&image->image.recording->interned, &missing);
    events[2] =
        event_of(image, EVENT_EXIT, done->thread, image_time(&image->image, lane->next->header.start.ticks));
    return 3;
}

static size_t end_block(struct thread_lane *lane, struct event *events)
{
    const struct block *block = lane->reader.block;
    resumption_end_block(lane->image, block, &lane->progress, lane->reader.was_cut);
    size_t count = lane->next == lane->end && !lane->reader.has_failed
                       ? short_calls_open_after(lane->image, block, lane->last_time, events)
                       : 0;
    if (count > 0)
        lane->last_time = events[count - 1].time;
    if (gap_follows(lane))
        count += write_gap(lane, events + count);
    lane->reader.block = NULL;
    return count;
}

/* Under a ring, all of a handler's returns name their function. Those whose entry was kept are ordinary. */
static void match_handler_returns(struct thread_lane *lane, struct event *events, size_t count)
{
    for (struct event *event = events; event < events + count; event++) {
        lane->handler_depth += event->kind == EVENT_ENTER;
        if (!lane->handler_depth || (event->kind != EVENT_EXIT && event->kind != EVENT_ABORT))
            continue;
        lane->handler_depth--;
        if (event->kind == EVENT_EXIT)
            event->detail = EXIT_OF_INNERMOST;
    }
}

static size_t read_thread(struct lane *base, struct event *events)
{
    struct thread_lane *lane = (struct thread_lane *)base;
    struct block_reader *reader = &lane->reader;
    for (;;) {
        while (!block_reader_is_done(reader)) {
            size_t count = block_reader_read(reader, events, LANE_BATCH);
            if (lane->image->marked)
                count = resumption_drop_read(&lane->progress, events, count);
            if (count > 0 && events[0].time < lane->image->process.events_from && !lane->image->is_resumed &&
                !lane->image->image.recording->streams_kept)
                count = ring_drop_summarised(lane->image, events, count);
            if (reader->block->header.level > 0 && lane->image->image.identity.max_size)
                match_handler_returns(lane, events, count);
            if (count > 0) {
                lane->last_time = event_end_time(&events[count - 1]);
                return count;
            }
        }
        if (reader->block) {
            size_t count = end_block(lane, events);
            if (count > 0)
                return count;
        }
        if (lane->next == lane->end)
            return finish_lane(lane->image, &lane->is_finished, events);
        start_next_block(lane);
    }
}

static void close_thread(struct lane *base)
{
    struct thread_lane *lane = (struct thread_lane *)base;
    block_reader_deinit(&lane->reader);
    g_free(lane);
}

static int compare_times(const void *a, const void *b)
{
    const struct event *first = a, *second = b;
    return COMPARE(first->time, second->time);
}

static GArray *gather_process_events(const struct run_image *image)
{
    GArray *events = g_array_new(false, false, sizeof(struct event));
    ring_append_events(image, events);
    short_calls_append_summaries(image, events);
    for (unsigned index = 0; index < image->marks->len; index++) {
        const struct image_mark *mark = &g_array_index(image->marks, struct image_mark, index);
        struct event event =
            event_of(image, EVENT_MARK, image->first_thread, image_time(&image->image, mark->ticks));
        event.payload = (const uint8_t *)mark->name;
        event.size = strlen(mark->name);
        g_array_append_val(events, event);
    }
    if (leaks_scan_of(&image->image)) {
        struct event event = event_of(image, EVENT_SCAN, image->first_thread, leaks_scan_time(&image->image));
        g_array_append_val(events, event);
    }
    g_array_sort(events, compare_times);
    return events;
}

static size_t read_process(struct lane *base, struct event *events)
{
    struct process_lane *lane = (struct process_lane *)base;
    if (!lane->events)
        lane->events = gather_process_events(lane->image);
    size_t count = MIN(LANE_BATCH, lane->events->len - lane->next);
    if (count == 0)
        return finish_lane(lane->image, &lane->is_finished, events);
    memcpy(events, &g_array_index(lane->events, struct event, lane->next), count * sizeof *events);
    lane->next += count;
    return count;
}

static void close_process(struct lane *base)
{
    g_array_unref(((struct process_lane *)base)->events);
    g_free(base);
}

static unsigned end_of_lane(const GArray *blocks, unsigned first)
{
    const struct block_header *header = &block_at(blocks, first)->header;
    unsigned end = first + 1;
    while (end < blocks->len && block_at(blocks, end)->header.thread == header->thread &&
           block_at(blocks, end)->header.level == header->level)
        end++;
    return end;
}

/* The calls of a signal handler come between those of its thread, which a run would not allow. */
static bool is_threads_only_lane(const GArray *blocks, unsigned first, unsigned end)
{
    const struct block_header *header = &block_at(blocks, first)->header;
    return header->level == 0 &&
           (end == blocks->len || block_at(blocks, end)->header.thread != header->thread);
}

void lanes_add(struct run_image *image, struct merge *merge)
{
    if (resumption_has_ended(image))
        return;
    struct process_lane *own = g_new(struct process_lane, 1);
    *own = (struct process_lane){.lane = {image->process.start_time, read_process, close_process},
                                 .image = image};
    merge_add(merge, &own->lane);
    image->open_lanes = 1;
    const GArray *blocks = image->image.recording->streams_kept ? image->all_blocks : image->blocks;
    for (unsigned first = 0, end; first < blocks->len; first = end) {
        end = end_of_lane(blocks, first);
        while (first < end && resumption_has_read(image, block_at(blocks, first)))
            first++;
        if (first == end)
            continue;
        const struct block *block = block_at(blocks, first);
        uint64_t first_time =
            MIN(image_time(&image->image, block->header.start.ticks), image->process.end_time);
        struct thread_lane *lane = g_new(struct thread_lane, 1);
        *lane = (struct thread_lane){
            .lane = {first_time, read_thread, close_thread},
            .image = image,
            .next = block,
            .end = block + (end - first),
            .reader.yields_call_runs =
                image->image.recording->streams_call_runs && is_threads_only_lane(blocks, first, end),
        };
        merge_add(merge, &lane->lane);
        image->open_lanes++;
    }
}

uint64_t lanes_last_time(struct run_image *image)
{
    struct block_reader reader = {0};
    struct event events[LANE_BATCH];
    uint64_t last_time = image->marked ? image->marked->last_time : 0;
    for (unsigned end = 0; end < image->blocks->len;) {
        end = end_of_lane(image->blocks, end);
        const struct block *block = block_at(image->blocks, end - 1);
        if (resumption_has_read(image, block))
            continue;
        block_reader_start(&reader, &image->image, block, NULL);
        while (!block_reader_is_done(&reader))
            block_reader_read(&reader, events, LANE_BATCH);
        if (!reader.has_failed)
            last_time =
                MAX(last_time, image_time(&image->image, MIN(reader.decoder.ticks, image->cut_ticks)));
    }
    block_reader_deinit(&reader);
    if (image->marked)
        image->marked->last_time = last_time;
    return last_time;
}

bool lanes_allocate_after(struct run_image *image, uint64_t time, size_t count)
{
    struct block_reader reader = {0};
    struct event events[LANE_BATCH];
    size_t found = 0;
    for (unsigned index = 0, end = 0; index < image->blocks->len && found <= count; index++) {
        end = index < end ? end : end_of_lane(image->blocks, index);
        const struct block *block = block_at(image->blocks, index);
        if (index + 1 < end && image_time(&image->image, block[1].header.start.ticks) < time)
            continue;
        block_reader_start(&reader, &image->image, block, NULL);
        while (!block_reader_is_done(&reader))
            for (size_t at = block_reader_read(&reader, events, LANE_BATCH); at-- > 0;)
                found += events[at].kind == EVENT_ALLOCATION && events[at].time >= time;
    }
    block_reader_deinit(&reader);
    return found > count;
}
