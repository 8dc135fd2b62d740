#include "decoder/read/calls/short_calls.h"

#include <string.h>

#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/counters.h"
#include "recorder/format/short_calls.h"

struct image_short_calls {
    GArray *summaries; /* struct call_summary, by frame id */
    GArray *threads;   /* struct short_calls, without their counters: those that a thread is using */
    GArray *buffers;   /* uint64_t: the number of the buffer of each of those */
};

static uint32_t location_of(const struct run_image *image, uint64_t function)
{
    return stack_decoder_location(image->image.families[FAMILY_STACK], function);
}

/* False if the function is not known. */
static bool add_count(struct run_image *image, size_t function, uint64_t counter, bool was_reset)
{
    if (!counter)
        return true;
    /* A running process may have defined it since its definitions were read. */
    if (!location_of(image, function)) {
        if (image->cut_ticks == UINT64_MAX)
            image_add_damage(image, "short calls were counted for unknown function %zu", function);
        return false;
    }
    GArray *summaries = image->short_calls->summaries;
    g_array_set_size(summaries, MAX(summaries->len, function + 1));
    struct call_summary *summary = &g_array_index(summaries, struct call_summary, function);
    summary->short_calls += was_reset ? 0 : counter & ~SHORT_CALLS_UNTIMED;
    summary->was_untimed |= counter >= SHORT_CALLS_UNTIMED;
    return true;
}

static bool is_void(const struct run_image *image, uint64_t resets)
{
    return resets != control_resets_of(image->state.control);
}

static void add_region(struct run_image *image, const struct short_calls *region, const struct region *place)
{
    /* A function that was untimed before a reset still is. */
    size_t count = (place->size - sizeof *region) / sizeof *region->counters;
    for (size_t function = 0; function < count; function++)
        if (!add_count(image, function, region->counters[function], is_void(image, region->resets)))
            break;
    if (is_void(image, region->resets))
        return;
    uint64_t ticks = region->latest_ticks;
    for (size_t i = 0; i < SHORT_CALLS_MAX_OPEN && region->open[i].function; i++)
        ticks = MAX(ticks, region->open[i].ticks);
    image->process.end_time =
        MAX(image->process.end_time, image_time(&image->image, MIN(ticks, image->cut_ticks)));
    if (region->thread) {
        g_array_append_vals(image->short_calls->threads, region, 1);
        g_array_append_val(image->short_calls->buffers, place->labels[0]);
    }
}

/* Before the first call that lies below it on the stack. False if the list is full. */
static bool insert_open_call(struct unwritten_call *open, struct unwritten_call call)
{
    size_t count = 0, place = 0;
    while (count < SHORT_CALLS_MAX_OPEN && open[count].function)
        count++;
    if (count == SHORT_CALLS_MAX_OPEN)
        return false;
    while (place < count && (int32_t)(open[place].stack_pointer - call.stack_pointer) > 0)
        place++;
    if (count + 1 < SHORT_CALLS_MAX_OPEN)
        open[count + 1].function = 0;
    memmove(open + place + 1, open + place, (count - place) * sizeof *open);
    open[place] = call;
    return true;
}

static struct short_calls *thread_of_buffer(const struct image_short_calls *calls, uint64_t number)
{
    for (unsigned index = 0; index < calls->buffers->len; index++)
        if (g_array_index(calls->buffers, uint64_t, index) == number)
            return &g_array_index(calls->threads, struct short_calls, index);
    return NULL;
}

static void add_slots(struct run_image *image, const struct untimed_calls *slots, const struct region *place)
{
    struct short_calls *thread = thread_of_buffer(image->short_calls, place->labels[0]);
    for (size_t slot = 0; slot < UNTIMED_SLOT_COUNT && !is_void(image, slots->resets); slot++) {
        uint64_t stack_pointer = slots->stack_pointers[slot], count = slots->counts[slot];
        const struct unwritten_call call = {slots->functions[slot], (uint32_t)stack_pointer, 0};
        bool is_open = thread && count && call.function && stack_pointer &&
                       !(stack_pointer & UNTIMED_SLOT_PASSED_OVER) && insert_open_call(thread->open, call);
        if (!add_count(image, call.function, count - is_open, false))
            return;
    }
}

static void load_regions(struct run_image *image, uint32_t kind, size_t least_size)
{
    for (unsigned index = 0; index < image->image.regions->len; index++) {
        const struct region *region = &g_array_index(image->image.regions, struct region, index);
        if (region->kind != kind || region->size < least_size)
            continue;
        bool is_checked;
        g_autofree void *stored = counters_read_stored(image, region, &is_checked);
        if (stored && !image->short_calls) {
            image->short_calls = g_new(struct image_short_calls, 1);
            *image->short_calls =
                (struct image_short_calls){g_array_new(false, true, sizeof(struct call_summary)),
                                           g_array_new(false, false, sizeof(struct short_calls)),
                                           g_array_new(false, false, sizeof(uint64_t))};
        }
        if (stored && kind == REGION_SHORT_CALLS)
            add_region(image, stored, region);
        else if (stored)
            add_slots(image, stored, region);
    }
}

void short_calls_load(struct run_image *image)
{
    load_regions(image, REGION_SHORT_CALLS, sizeof(struct short_calls));
    load_regions(image, REGION_UNTIMED_CALLS, sizeof(struct untimed_calls));
}

void short_calls_free(struct run_image *image)
{
    if (!image->short_calls)
        return;
    g_array_unref(image->short_calls->summaries);
    g_array_unref(image->short_calls->threads);
    g_array_unref(image->short_calls->buffers);
    g_clear_pointer(&image->short_calls, g_free);
}

void short_calls_append_summaries(const struct run_image *image, GArray *events)
{
    for (unsigned function = 0; image->short_calls && function < image->short_calls->summaries->len;
         function++) {
        const struct call_summary *summary =
            &g_array_index(image->short_calls->summaries, struct call_summary, function);
        const struct event event = {.time = image->process.start_time,
                                    .process = image->image.process,
                                    .thread = image->first_thread,
                                    .kind = EVENT_CALL_SUMMARY,
                                    .location = location_of(image, function),
                                    .call_summary = summary};
        if (summary->short_calls)
            g_array_append_val(events, event);
    }
}

static const struct short_calls *find_follower(const struct run_image *image, const struct block *block)
{
    const GArray *threads =
        image->short_calls && block->header.level == 0 ? image->short_calls->threads : NULL;
    for (unsigned index = 0; threads && index < threads->len; index++) {
        const struct short_calls *region = &g_array_index(threads, struct short_calls, index);
        if (region->thread == block->header.thread && region->block_order == block->header.order &&
            region->block_bytes == block->record_bytes)
            return region;
    }
    return NULL;
}

size_t short_calls_open_after(const struct run_image *image, const struct block *block, uint64_t time,
                              struct event *events)
{
    const struct short_calls *region = find_follower(image, block);
    size_t count = 0;
    for (; region && count < SHORT_CALLS_MAX_OPEN && region->open[count].function; count++) {
        uint64_t ticks = region->open[count].ticks ?: region->latest_ticks;
        uint32_t location = location_of(image, region->open[count].function);
        if (!location || ticks > image->cut_ticks)
            break;
        time = MAX(time, image_time(&image->image, ticks));
        events[count] = (struct event){.time = time,
                                       .process = image->image.process,
                                       .thread = block->thread,
                                       .kind = EVENT_ENTER,
                                       .location = location};
    }
    return count;
}
