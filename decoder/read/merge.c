#include "decoder/read/merge.h"

#include <string.h>

struct feed {
    struct lane *lane;
    uint64_t offset;
    uint64_t last_time;
    struct event *events; /* NULL until the lane is due */
    size_t next, count;
};

struct heap_entry {
    uint64_t time;
    uint32_t feed;
};

struct merge {
    GArray *feeds; /* struct feed */
    uint64_t offset;
    /* The lanes that have begun, and the next to begin: a binary heap, earliest first. */
    struct heap_entry *heap;
    size_t heap_size;
    event_handler *handler;
    void *context;
    size_t pending_count;
    struct event pending[4 * LANE_BATCH];
};

struct merge *merge_new(void)
{
    struct merge *merge = g_new0(struct merge, 1);
    merge->feeds = g_array_new(false, false, sizeof(struct feed));
    return merge;
}

void merge_set_offset(struct merge *merge, uint64_t offset)
{
    merge->offset = offset;
}

void merge_add(struct merge *merge, struct lane *lane)
{
    struct feed feed = {.lane = lane, .offset = merge->offset, .last_time = lane->first_time + merge->offset};
    g_array_append_val(merge->feeds, feed);
}

static bool is_before(struct heap_entry a, struct heap_entry b)
{
    return a.time < b.time || (a.time == b.time && a.feed < b.feed);
}

static int compare_entries(const void *a, const void *b)
{
    const struct heap_entry *first = a, *second = b;
    return is_before(*second, *first) - is_before(*first, *second);
}

static void heap_push(struct merge *merge, struct heap_entry entry)
{
    size_t at = merge->heap_size++;
    for (; at > 0 && is_before(entry, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = entry;
}

static size_t earlier_child(const struct merge *merge, size_t parent)
{
    size_t child = 2 * parent + 1;
    return child + (child + 1 < merge->heap_size && is_before(merge->heap[child + 1], merge->heap[child]));
}

static void heap_replace_top(struct merge *merge, struct heap_entry entry)
{
    size_t at = 0;
    for (size_t child; (child = earlier_child(merge, at)) < merge->heap_size; at = child) {
        if (!is_before(merge->heap[child], entry))
            break;
        merge->heap[at] = merge->heap[child];
    }
    merge->heap[at] = entry;
}

static void flush(struct merge *merge)
{
    if (merge->pending_count > 0)
        merge->handler(merge->context, merge->pending, merge->pending_count);
    merge->pending_count = 0;
}

/* Does to a run's steps what has been done to its event's time. Returns the last one's. */
static uint64_t align_steps(const struct event *run, uint64_t offset)
{
    if (offset || run->steps[0].time != run->time)
        for (struct call_step *step = run->steps; step < run->steps + run->size; step++)
            step->time = MAX(run->time, step->time + offset);
    return event_end_time(run);
}

/* False when the lane has ended. */
static bool refill(struct merge *merge, struct feed *feed)
{
    /* Pending events may point into what the lane is about to replace. */
    flush(merge);
    if (!feed->events)
        feed->events = g_new(struct event, LANE_BATCH);
    feed->next = 0;
    feed->count = feed->lane->read(feed->lane, feed->events);
    uint64_t last_time = feed->last_time, offset = feed->offset;
    for (struct event *event = feed->events, *end = event + feed->count; event < end; event++) {
        event->time = last_time = MAX(last_time, event->time + offset);
        if (event->kind == EVENT_CALL_RUN)
            last_time = align_steps(event, offset);
    }
    feed->last_time = last_time;
    if (feed->count > 0)
        return true;
    feed->lane->close(feed->lane);
    g_clear_pointer(&feed->events, g_free);
    return false;
}

/* Passes on those of the earliest lane's events that come before every other lane's. */
static void drain_top(struct merge *merge, struct feed *feed)
{
    struct heap_entry rival = {UINT64_MAX, UINT32_MAX};
    if (merge->heap_size > 1)
        rival = merge->heap[earlier_child(merge, 0)];
    uint32_t index = merge->heap[0].feed;
    if (feed->next == 0 && is_before((struct heap_entry){feed->last_time, index}, rival)) {
        flush(merge);
        merge->handler(merge->context, feed->events, feed->count);
        feed->next = feed->count;
        return;
    }
    if (merge->pending_count > G_N_ELEMENTS(merge->pending) - LANE_BATCH)
        flush(merge);
    size_t next = feed->next, pending_count = merge->pending_count;
    do {
        merge->pending[pending_count++] = feed->events[next++];
    } while (next < feed->count && is_before((struct heap_entry){feed->events[next].time, index}, rival));
    feed->next = next;
    merge->pending_count = pending_count;
}

void merge_run(struct merge *merge, event_handler *handler, void *context)
{
    size_t count = merge->feeds->len, begun = 0;
    struct heap_entry *waiting = g_new0(struct heap_entry, count + 1);
    for (uint32_t index = 0; index < count; index++)
        waiting[index] =
            (struct heap_entry){g_array_index(merge->feeds, struct feed, index).last_time, index};
    qsort(waiting, count, sizeof *waiting, compare_entries);
    merge->heap = g_new0(struct heap_entry, count + 1);
    merge->handler = handler;
    merge->context = context;

    if (count > 0)
        heap_push(merge, waiting[begun++]);
    while (merge->heap_size > 0) {
        uint32_t index = merge->heap[0].feed;
        struct feed *feed = &g_array_index(merge->feeds, struct feed, index);
        if (feed->events)
            drain_top(merge, feed);
        else if (begun < count)
            heap_push(merge, waiting[begun++]);
        if ((feed->events && feed->next < feed->count) || refill(merge, feed))
            heap_replace_top(merge, (struct heap_entry){feed->events[feed->next].time, index});
        else if (--merge->heap_size > 0)
            heap_replace_top(merge, merge->heap[merge->heap_size]);
    }
    flush(merge);

    g_free(waiting);
    g_free(merge->heap);
    g_array_unref(merge->feeds);
    g_free(merge);
}
