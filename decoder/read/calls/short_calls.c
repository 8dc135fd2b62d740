#include "decoder/read/calls/short_calls.h"

#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/counters.h"
#include "recorder/format/short_calls.h"

struct image_short_calls {
    GArray *summaries; /* struct call_summary, by frame id */
    GArray *threads;   /* struct short_calls, without their counters: those that have open calls */
};

static uint32_t location_of(const struct run_image *image, uint64_t function)
{
    return stack_decoder_location(image->image.families[FAMILY_STACK], function);
}

static void add_counters(struct run_image *image, const uint64_t *counters, size_t count, bool is_void)
{
    GArray *summaries = image->short_calls->summaries;
    for (size_t function = 0; function < count; function++) {
        if (!counters[function])
            continue;
        /* A running process may have defined it since its definitions were read. */
        if (!location_of(image, function)) {
            if (image->cut_ticks == UINT64_MAX)
                image_add_damage(image, "short calls were counted for unknown function %zu", function);
            return;
        }
        g_array_set_size(summaries, MAX(summaries->len, function + 1));
        struct call_summary *summary = &g_array_index(summaries, struct call_summary, function);
        summary->short_calls += is_void ? 0 : counters[function] & ~SHORT_CALLS_UNTIMED;
        summary->was_untimed |= counters[function] >= SHORT_CALLS_UNTIMED;
    }
}

static void add_region(struct run_image *image, const struct short_calls *region, size_t size)
{
    if (!image->short_calls) {
        image->short_calls = g_new(struct image_short_calls, 1);
        image->short_calls->summaries = g_array_new(false, true, sizeof(struct call_summary));
        image->short_calls->threads = g_array_new(false, false, sizeof *region);
    }
    /* A function that was untimed before a reset still is. */
    bool is_void = region->resets != control_resets_of(image->state.control);
    add_counters(image, region->counters, (size - sizeof *region) / sizeof *region->counters, is_void);
    if (is_void)
        return;
    uint64_t ticks = region->latest_ticks;
    for (size_t i = 0; i < SHORT_CALLS_MAX_OPEN && region->open[i].function; i++)
        ticks = MAX(ticks, region->open[i].ticks);
    image->process.end_time =
        MAX(image->process.end_time, image_time(&image->image, MIN(ticks, image->cut_ticks)));
    if (region->thread && region->open[0].function)
        g_array_append_vals(image->short_calls->threads, region, 1);
}

void short_calls_load(struct run_image *image)
{
    for (unsigned index = 0; index < image->image.regions->len; index++) {
        const struct region *region = &g_array_index(image->image.regions, struct region, index);
        if (region->kind != REGION_SHORT_CALLS || region->size < sizeof(struct short_calls))
            continue;
        bool is_checked;
        g_autofree struct short_calls *stored = (void *)counters_read_stored(image, region, &is_checked);
        if (stored)
            add_region(image, stored, region->size);
    }
}

void short_calls_free(struct run_image *image)
{
    if (!image->short_calls)
        return;
    g_array_unref(image->short_calls->summaries);
    g_array_unref(image->short_calls->threads);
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
