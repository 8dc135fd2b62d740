#include "decoder/read/native/native_inspect.h"

#include <inttypes.h>

#include "decoder/read/native/block_reader.h"
#include "decoder/read/native/families.h"
#include "decoder/read/store/counters.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run.h"

static void announce(struct inspector *inspector, const struct run_image *image, const struct block *block)
{
    const struct block_header *header = &block->header;
    g_autoptr(GString) details = g_string_new(NULL);
    g_string_printf(details, "buffer %" PRIu32 ", sequence %" PRIu64 ", %s", block->buffer, header->sequence,
                    block->is_open   ? "open"
                    : block->is_kept ? "kept"
                                     : "sealed");
    if (header->channel != CHANNEL_DEFINITIONS)
        g_string_append_printf(details, ", order %" PRIu64 ", level %u", header->order, header->level);
    g_string_append_printf(details, ", ticks %" PRIu64 ", wall %" PRIu64 " ns", header->start.ticks,
                           header->start.wall_ns);
    inspector->block(inspector, &(struct stored_block){
                                    .file = image->image.path,
                                    .offset = storage_file_offset(block->storage, block->position),
                                    .stored_bytes = block->stored_bytes,
                                    .record_bytes = block->record_bytes,
                                    .kind = header->channel == CHANNEL_DEFINITIONS ? "definitions" : "events",
                                    .process = image->image.process,
                                    .thread = block->thread,
                                    .details = details->str,
                                });
}

static void read_block(struct inspector *inspector, struct block_reader *reader)
{
    g_autoptr(GString) description = g_string_new(NULL);
    struct event events[LANE_BATCH];
    while (!block_reader_is_done(reader)) {
        uint64_t offset = cursor_offset(&reader->decoder.cursor);
        size_t count = inspector->record ? block_reader_describe(reader, events, description)
                                         : block_reader_read(reader, events, LANE_BATCH);
        if (inspector->record && !reader->has_failed)
            inspector->record(inspector, offset, description->len > 0 ? description->str : "(no event)");
        if (inspector->events && count > 0 && reader->decoder.channel == CHANNEL_EVENTS &&
            !reader->block->is_kept)
            inspector->events(inspector, events, count);
    }
}

/* Definitions were checked at opening. To put them in words they are decoded again, into a copy of the image.
 */
static void inspect_definitions(struct inspector *inspector, const struct run_image *image)
{
    struct run_image copy = *image;
    copy.marks = g_array_new(false, false, sizeof(struct image_mark));
    families_open(&copy.image);
    struct block_reader reader = {0};
    for (unsigned index = 0; index < image->definitions->len; index++) {
        announce(inspector, image, block_at(image->definitions, index));
        if (inspector->record) {
            block_reader_start(&reader, &copy.image, block_at(image->definitions, index), NULL);
            read_block(inspector, &reader);
        }
    }
    block_reader_deinit(&reader);
    families_close(&copy.image);
    g_array_unref(copy.marks);
}

static void check_order(const struct run_image *image, const struct block *block, uint64_t previous_ticks)
{
    const struct block_header *before = &block[-1].header, *header = &block->header;
    if (before->thread != header->thread || before->level != header->level)
        return;
    /* Cores' counters differ by a little, which a second is far beyond. */
    bool goes_back = image_time(&image->image, previous_ticks) >
                     image_time(&image->image, header->start.ticks) + UINT64_C(1000000000);
    if (before->order == header->order || goes_back)
        image_add_damage(image, "the block at offset %" PRIu64 " is out of order in thread %" PRIu32,
                         storage_file_offset(block->storage, block->position), header->tid);
}

static void inspect_events(struct inspector *inspector, struct run_image *image)
{
    struct run *run = image->run;
    struct block_reader reader = {0};
    struct block_load *load = NULL;
    for (unsigned index = 0; index < image->all_blocks->len; index++) {
        const struct block *block = block_at(image->all_blocks, index);
        uint64_t previous_ticks = reader.has_failed ? 0 : reader.decoder.ticks;
        bool loads_ahead = index + 1 < image->all_blocks->len && block_is_worth_loading_ahead(run, block + 1);
        struct block_load *next_load = loads_ahead ? block_load_begin(run, block + 1, true) : NULL;
        announce(inspector, image, block);
        block_reader_start(&reader, &image->image, block, load);
        if (index > 0 && !reader.has_failed)
            check_order(image, block, previous_ticks);
        read_block(inspector, &reader);
        load = next_load;
        run->source.done_bytes += block->record_bytes;
    }
    block_reader_deinit(&reader);
}

static void inspect_regions(struct inspector *inspector, const struct run_image *image)
{
    for (unsigned index = 0; index < image->image.regions->len; index++) {
        const struct region *region = &g_array_index(image->image.regions, struct region, index);
        bool is_checked;
        g_autofree uint64_t *counters = counters_read_stored(image, region, &is_checked);
        g_autofree char *details =
            g_strdup_printf("region %" PRIu32 ", kind %" PRIu32 ", labels %" PRIu64 " and %" PRIu64,
                            region->number, region->kind, region->labels[0], region->labels[1]);
        inspector->block(inspector, &(struct stored_block){
                                        .file = image->image.path,
                                        .offset = region->offset,
                                        .stored_bytes = region->packed_size ?: region->size,
                                        .record_bytes = region->size,
                                        .kind = "counters",
                                        .process = image->image.process,
                                        .thread = NO_THREAD,
                                        .details = details,
                                        .unchecked = counters && !is_checked,
                                    });
        for (size_t at = 0; counters && inspector->record && at < region->size / sizeof *counters; at++) {
            if (counters[at] == 0)
                continue;
            g_autofree char *text = g_strdup_printf("counter %zu: %" PRId64, at, (int64_t)counters[at]);
            inspector->record(inspector, at * sizeof *counters, text);
        }
    }
}

void native_inspect(struct source *source, struct inspector *inspector)
{
    const struct run *run = (struct run *)source;
    for (unsigned index = 0; index < run->images->len; index++) {
        struct run_image *image = run_image_at(run, index);
        if (!image_is_selected(image))
            continue;
        inspect_definitions(inspector, image);
        ring_inspect(image, inspector);
        inspect_events(inspector, image);
        inspect_regions(inspector, image);
    }
}
