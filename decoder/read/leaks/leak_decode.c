#include "decoder/read/leaks/leak_decode.h"

#include <inttypes.h>

#include "decoder/read/process/process_decode.h"

struct image_leaks {
    uint64_t anchor;
    struct memory_scan *scan;
    bool is_whole; /* its last record has been seen */
};

static struct image_leaks *leaks_of(const struct image *image)
{
    return image->families[FAMILY_LEAKS];
}

static struct memory_scan *stored_scan(const struct block_decoder *decoder)
{
    struct image_leaks *leaks = leaks_of(decoder->image);
    return leaks->scan ? leaks->scan : (leaks->scan = memory_scan_new());
}

static bool decode_position(struct block_decoder *decoder, struct cursor *fields)
{
    uint64_t buffer;
    struct scan_position position;
    if (!cursor_read_varint(fields, &buffer) || !cursor_read_varint(fields, &position.sequence) ||
        !cursor_read_varint(fields, &position.bytes))
        return false;
    memory_scan_add_position(stored_scan(decoder), (uint32_t)buffer, position);
    BLOCK_DESCRIBE(decoder, "at the scan, block %" PRIu64 " of buffer %" PRIu64 " had %" PRIu64 " bytes",
                   position.sequence, buffer, position.bytes);
    return true;
}

static bool decode_scan(struct block_decoder *decoder, struct cursor *fields)
{
    struct memory_scan *scan = stored_scan(decoder);
    uint64_t refusal, error;
    if (!cursor_read_varint(fields, &scan->ticks) || !cursor_read_varint(fields, &refusal) ||
        !cursor_read_varint(fields, &error) || !cursor_read_varint(fields, &scan->flags))
        return false;
    for (size_t section = 0; section < SCAN_SECTION_COUNT; section++)
        if (!cursor_read_varint(fields, &scan->sizes[section]))
            return false;
    if (refusal)
        memory_scan_refuse(scan, refusal, error);
    leaks_of(decoder->image)->is_whole = true;
    BLOCK_DESCRIBE(decoder, "scan for leaks: %s", scan->failure ? scan->failure : "done");
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    bool is_read = true;
    if (decoder->channel != CHANNEL_DEFINITIONS)
        return true;
    if (kind == LEAKS_ANCHOR) {
        is_read = cursor_read_varint(fields, &leaks_of(decoder->image)->anchor);
        BLOCK_DESCRIBE(decoder, "anchor for scans at 0x%" PRIx64, leaks_of(decoder->image)->anchor);
    } else if (kind == LEAKS_PIECE) {
        BLOCK_DESCRIBE(decoder, "piece of a scan, %zu bytes", cursor_left(fields));
    } else if (kind == LEAKS_POSITION) {
        is_read = decode_position(decoder, fields);
    } else if (kind == LEAKS_SCAN) {
        is_read = decode_scan(decoder, fields);
    }
    return is_read || error_at(fields, "a record of a scan is cut short");
}

const struct memory_scan *leaks_scan_of(const struct image *image)
{
    const struct image_leaks *leaks = leaks_of(image);
    return leaks->is_whole && !leaks->scan->failure ? leaks->scan : NULL;
}

uint64_t leaks_scan_time(const struct image *image)
{
    return MAX(image_time(image, leaks_scan_of(image)->ticks),
               image_time(image, image->identity.start.ticks) + 1);
}

/* A scan at exit comes just after the end has been stored. */
static void end_after_scan(struct image *image)
{
    struct process *process = &run_image_of(image)->process;
    if (leaks_scan_of(image))
        process->end_time = MAX(process->end_time, leaks_scan_time(image) + 1);
}

void leaks_give_scan(struct image *image, struct memory_scan *scan)
{
    struct image_leaks *leaks = leaks_of(image);
    memory_scan_free(leaks->scan);
    leaks->scan = scan;
    leaks->is_whole = true;
    image->recording->contents |= CONTENT_LEAKS;
}

static bool has_one_thread(const struct run_image *image)
{
    const GArray *blocks = image->blocks;
    return blocks->len == 0 ||
           block_at(blocks, 0)->header.thread == block_at(blocks, blocks->len - 1)->header.thread;
}

/* The thread that forks gives its next event an exact time, after the launch's. Others may give an old one.
 */
static void find_fork(struct scan_subject *subject)
{
    const struct run_image *image = subject->image, *parent = image->parent;
    if (!image->process.is_forked || !parent)
        return;
    const struct launch *launch = process_launch(process_facts_of(parent), image->image.identity.launch);
    uint64_t time = launch ? image_time(&parent->image, launch->ticks) : parent->process.end_time;
    subject->fork_time = MIN(time, image->process.start_time) + image->run->source.time_offset;
    subject->has_exact_fork = (launch || time <= image->process.start_time) && has_one_thread(parent);
}

static void collect(const struct image *base, void *subjects)
{
    struct run_image *image = run_image_of(base);
    const struct image_leaks *leaks = leaks_of(base);
    struct scan_subject subject = {
        .image = image,
        .process = base->process,
        .anchor = leaks->anchor,
        .scan = leaks->is_whole ? leaks->scan : NULL,
        .was_to_be_scanned = base->identity.recorded & RECORDED_LEAKS,
        .has_unseen_blocks = base->identity.sample_interval || image->process.misses_events,
    };
    find_fork(&subject);
    g_array_append_val(subjects, subject);
}

static void close_leaks(struct image *image)
{
    memory_scan_free(leaks_of(image)->scan);
}

const struct family leaks_family = {
    .image_state_size = sizeof(struct image_leaks),
    .first_extended = EXTENDED_LEAKS,
    .end_extended = EXTENDED_LEAKS + 8,
    .decode_extended = decode_extended,
    .defined = end_after_scan,
    .collect = collect,
    .close = close_leaks,
};
