#include "decoder/read/xray/xray_source.h"

#include <inttypes.h>

#include "decoder/read/calls/call_details.h"
#include "decoder/read/mapped_input.h"
#include "decoder/read/xray/xray_blocks.h"
#include "decoder/read/xray/xray_names.h"

enum { OLDEST_FDR_VERSION = 2, HIGHEST_LIKELY_VERSION = 16 };

struct xray_source {
    struct source source;
    GMappedFile *file;
    struct xray_header header;
    struct xray_names names;
    GArray *blocks;     /* struct xray_block, in the order of the file */
    GPtrArray *ordered; /* those that are wanted and have a body, by process, thread and time */
    uint32_t only_pid;
    uint64_t first_ticks;
    double ns_per_tick;
    struct error error; /* for a file that changes after its blocks were checked */
};

struct xray_lane {
    struct lane lane;
    struct xray_source *xray;
    size_t next_block, end_block; /* in `ordered` */
    const struct xray_block *block;
    struct xray_parser parser;
    uint64_t time;
    uint64_t open_calls; /* too many, if some were left by an exception */
    bool lacks_entries, has_ended;
};

/* There is no magic number. */
static bool recognises(const uint8_t *head, size_t size)
{
    struct cursor cursor = cursor_over(head, size, NULL);
    struct xray_header header;
    return cursor_read(&cursor, &header, sizeof header) && header.version > 0 &&
           header.version <= HIGHEST_LIKELY_VERSION && header.mode <= XRAY_MODE_FDR &&
           header.frequency < UINT64_C(1) << 40;
}

static uint64_t time_of(const struct xray_source *xray, uint64_t ticks)
{
    double ns = ticks > xray->first_ticks ? (double)(ticks - xray->first_ticks) * xray->ns_per_tick : 0;
    return (uint64_t)MIN(ns, 0x1p60);
}

static const struct xray_block *ordered_block(const struct xray_source *xray, size_t index)
{
    return g_ptr_array_index(xray->ordered, index);
}

static gint compare_blocks(gconstpointer first, gconstpointer second)
{
    const struct xray_block *a = *(const struct xray_block *const *)first;
    const struct xray_block *b = *(const struct xray_block *const *)second;
    /* Basic mode has no wall time, and writes each thread's records in order. */
    const uint64_t keys[][2] = {{a->pid, b->pid},
                                {a->tid, b->tid},
                                {a->wall_us, b->wall_us},
                                {a->wall_us ? a->least_ticks : 0, b->wall_us ? b->least_ticks : 0},
                                {a->offset, b->offset}};
    for (size_t key = 0; key < G_N_ELEMENTS(keys); key++)
        if (keys[key][0] != keys[key][1])
            return keys[key][0] < keys[key][1] ? -1 : 1;
    return 0;
}

static bool is_wanted(const struct xray_source *xray, const struct xray_block *block)
{
    return !xray->only_pid || block->pid == xray->only_pid;
}

static void order_blocks(struct xray_source *xray)
{
    uint64_t last_ticks = 0;
    xray->first_ticks = UINT64_MAX;
    for (size_t index = 0; index < xray->blocks->len; index++) {
        struct xray_block *block = &g_array_index(xray->blocks, struct xray_block, index);
        xray->first_ticks = MIN(xray->first_ticks, block->least_ticks);
        last_ticks = MAX(last_ticks, block->most_ticks);
        if (block->has_body && is_wanted(xray, block))
            g_ptr_array_add(xray->ordered, block);
    }
    g_ptr_array_sort(xray->ordered, compare_blocks);
    xray->source.duration_ns = time_of(xray, last_ticks);
}

static void add_processes_and_threads(struct xray_source *xray)
{
    struct recording *recording = xray->source.recording;
    uint32_t process = NO_PROCESS, thread = NO_THREAD;
    for (size_t index = 0; index < xray->ordered->len; index++) {
        struct xray_block *block = g_ptr_array_index(xray->ordered, index);
        const struct xray_block *previous = index ? ordered_block(xray, index - 1) : NULL;
        bool is_new_process = !previous || previous->pid != block->pid;
        if (is_new_process)
            process =
                recording_add_process(recording, &(struct process){.pid = block->pid,
                                                                   .parent = NO_PROCESS,
                                                                   .command = "(XRay log)",
                                                                   .end_time = xray->source.duration_ns});
        if (is_new_process || previous->tid != block->tid)
            thread = recording_add_thread(recording, &(struct thread){.process = process, .tid = block->tid});
        block->thread = thread;
    }
}

static bool check_version(const struct xray_source *xray, struct error *error)
{
    bool is_fdr = xray->header.mode == XRAY_MODE_FDR;
    unsigned oldest = is_fdr ? OLDEST_FDR_VERSION : 1,
             newest = is_fdr ? XRAY_FDR_VERSION : XRAY_BASIC_VERSION;
    return (xray->header.version >= oldest && xray->header.version <= newest) ||
           error_set(error, "%s looks like an XRay %s log of version %u; versions %u to %u can be read",
                     xray->source.path, is_fdr ? "FDR" : "basic", xray->header.version, oldest, newest);
}

static bool open_log(struct source *source, const struct recording_options *options, struct error *error)
{
    struct xray_source *xray = (struct xray_source *)source;
    if (!(xray->file = mapped_input_open(source->path, error)))
        return false;
    struct cursor cursor = mapped_input_cursor(xray->file, error);
    source->total_bytes = cursor_left(&cursor);
    if (!cursor_read(&cursor, &xray->header, sizeof xray->header))
        return error_set(error, "%s: the XRay header is cut short", source->path);
    if (!check_version(xray, error))
        return false;
    if (xray->header.frequency == 0)
        problems_add_note(&source->recording->problems,
                          "%s has no clock rate: a tick is shown as a nanosecond", source->path);
    xray->ns_per_tick = xray->header.frequency ? 1e9 / (double)xray->header.frequency : 1;
    xray->only_pid = options->pid;
    xray->blocks = xray_blocks_find(source, &xray->header, cursor);
    xray->ordered = g_ptr_array_new();
    order_blocks(xray);
    add_processes_and_threads(xray);
    xray_names_init(&xray->names, source->recording, options->symbol_paths);
    source->has_times = true;
    source->recording->contents |= CONTENT_CALLS;
    return true;
}

static struct xray_parser parser_of(const struct xray_source *xray, const struct xray_block *block,
                                    struct error *error)
{
    struct cursor cursor = mapped_input_cursor(xray->file, error);
    cursor_skip(&cursor, block->offset);
    cursor.end = cursor.next + block->valid_size;
    return (struct xray_parser){.cursor = cursor, .header = &xray->header};
}

static struct event event_in(const struct xray_source *xray, const struct xray_block *block,
                             enum event_kind kind, uint64_t time)
{
    return (struct event){.time = time,
                          .process = recording_thread(xray->source.recording, block->thread)->process,
                          .thread = block->thread,
                          .kind = kind};
}

static bool is_thread_start(const struct xray_record *record)
{
    return record->value == strlen(XRAY_THREAD_START) &&
           memcmp(record->payload, XRAY_THREAD_START, record->value) == 0;
}

/* False for a record that is no event. */
static bool make_event(struct xray_source *xray, const struct xray_block *block,
                       const struct xray_record *record, uint64_t ticks, struct event *event)
{
    *event = event_in(xray, block, EVENT_ENTER, time_of(xray, ticks));
    if (record->kind == XRAY_FUNCTION) {
        event->location = xray_names_location(&xray->names, (uint32_t)record->value);
        if (record->action == XRAY_EXIT || record->action == XRAY_TAIL_EXIT) {
            event->kind = EVENT_EXIT;
            event->detail = EXIT_OF_FUNCTION;
            event->flags = record->action == XRAY_TAIL_EXIT ? EVENT_TAIL_CALL : 0;
        }
    } else if (record->kind == XRAY_CALL_ARGUMENT) {
        event->kind = EVENT_ARGUMENT;
        event->address = record->value;
    } else if ((record->kind == XRAY_CUSTOM_EVENT && !is_thread_start(record)) ||
               record->kind == XRAY_TYPED_EVENT) {
        event->kind = record->kind == XRAY_TYPED_EVENT ? EVENT_TYPED : EVENT_CUSTOM;
        event->detail = (uint16_t)record->small;
        event->payload = record->payload;
        event->size = record->value;
    } else {
        return false;
    }
    return true;
}

static bool same_process(const struct xray_source *xray, size_t first, size_t second)
{
    return second < xray->ordered->len && ordered_block(xray, first)->pid == ordered_block(xray, second)->pid;
}

/* A log is written while its program runs, so the calls still open at its end were not aborted. */
static size_t end_thread(struct xray_lane *lane, struct event *events)
{
    const struct xray_source *xray = lane->xray;
    size_t count = 0;
    events[count++] = event_in(xray, lane->block, EVENT_GAP, lane->time);
    events[count++] = event_in(xray, lane->block, EVENT_THREAD_END, lane->time);
    if (!same_process(xray, lane->end_block - 1, lane->end_block))
        events[count++] = event_in(xray, lane->block, EVENT_PROCESS_END, xray->source.duration_ns);
    if (lane->lacks_entries)
        problems_add_note(&xray->source.recording->problems,
                          "%s starts in the middle of some calls, which are left out. If XRay ran out of "
                          "buffers, so is all that came before: raise its buffer_max",
                          xray->source.path);
    lane->has_ended = true;
    return count;
}

static void follow_event(struct xray_lane *lane, const struct event *event)
{
    lane->time = MAX(lane->time, event->time);
    if (event->kind == EVENT_ENTER)
        lane->open_calls++;
    else if (event->kind == EVENT_EXIT && lane->open_calls > 0)
        lane->open_calls--;
    else if (event->kind == EVENT_EXIT)
        lane->lacks_entries = true;
}

static size_t read_lane(struct lane *base, struct event *events)
{
    enum { MOST_AT_ONCE = 3 };
    struct xray_lane *lane = (struct xray_lane *)base;
    size_t count = 0;
    while (count + MOST_AT_ONCE <= LANE_BATCH && !lane->has_ended) {
        struct xray_record record;
        if (cursor_left(&lane->parser.cursor) > 0 && xray_parse_record(&lane->parser, &record)) {
            if (make_event(lane->xray, lane->block, &record, lane->parser.ticks, &events[count]))
                follow_event(lane, &events[count++]);
        } else if (lane->next_block == lane->end_block) {
            count += end_thread(lane, events + count);
        } else {
            if (lane->block && lane->block->is_damaged)
                events[count++] = event_in(lane->xray, lane->block, EVENT_GAP, lane->time);
            lane->block = ordered_block(lane->xray, lane->next_block++);
            lane->parser = parser_of(lane->xray, lane->block, &lane->xray->error);
            lane->xray->source.done_bytes += lane->block->size;
        }
    }
    return count;
}

static void close_lane(struct lane *lane)
{
    g_free(lane);
}

static void add_lanes(struct source *source, struct merge *merge)
{
    struct xray_source *xray = (struct xray_source *)source;
    for (size_t first = 0, end = 0; first < xray->ordered->len; first = end) {
        while (end < xray->ordered->len &&
               ordered_block(xray, end)->thread == ordered_block(xray, first)->thread)
            end++;
        struct xray_lane *lane = g_new(struct xray_lane, 1);
        *lane = (struct xray_lane){
            .lane = {time_of(xray, ordered_block(xray, first)->least_ticks), read_lane, close_lane},
            .xray = xray,
            .next_block = first,
            .end_block = end};
        merge_add(merge, &lane->lane);
    }
}

static void inspect_records(struct xray_source *xray, const struct xray_block *block,
                            struct inspector *inspector)
{
    struct error error;
    struct xray_parser parser = parser_of(xray, block, &error);
    g_autoptr(GString) text = g_string_new(NULL);
    while (cursor_left(&parser.cursor) > 0) {
        uint64_t offset = cursor_offset(&parser.cursor) - block->offset;
        struct xray_record record;
        struct event event;
        if (!xray_parse_record(&parser, &record))
            return;
        if (inspector->record) {
            xray_describe_record(&record, parser.ticks, g_string_truncate(text, 0));
            inspector->record(inspector, offset, text->str);
        }
        if (inspector->events && block->thread != NO_THREAD &&
            make_event(xray, block, &record, parser.ticks, &event))
            inspector->events(inspector, &event, 1);
    }
}

static void inspect(struct source *source, struct inspector *inspector)
{
    struct xray_source *xray = (struct xray_source *)source;
    for (size_t index = 0; index < xray->blocks->len; index++) {
        const struct xray_block *block = &g_array_index(xray->blocks, struct xray_block, index);
        if (!is_wanted(xray, block))
            continue;
        g_autofree char *details = g_strdup_printf(
            "XRay %s block %zu, version %u, %" PRIu64 " ticks a second%s",
            xray->header.mode == XRAY_MODE_FDR ? "FDR" : "basic", index + 1, xray->header.version,
            xray->header.frequency, block->is_damaged ? ", damaged" : "");
        bool has_thread = block->thread != NO_THREAD;
        const struct stored_block stored = {
            .file = source->path,
            .offset = block->offset,
            .stored_bytes = block->size,
            .record_bytes = block->valid_size,
            .kind = "events",
            .process = has_thread ? recording_thread(source->recording, block->thread)->process : NO_PROCESS,
            .thread = block->thread,
            .details = details};
        inspector->block(inspector, &stored);
        inspect_records(xray, block, inspector);
        source->done_bytes += block->size;
    }
}

static void close_log(struct source *source)
{
    struct xray_source *xray = (struct xray_source *)source;
    xray_names_deinit(&xray->names);
    g_clear_pointer(&xray->ordered, g_ptr_array_unref);
    g_clear_pointer(&xray->blocks, g_array_unref);
    g_clear_pointer(&xray->file, g_mapped_file_unref);
}

const struct source_format xray_format = {
    .name = "XRay log",
    .size = sizeof(struct xray_source),
    .recognises = recognises,
    .open = open_log,
    .add_lanes = add_lanes,
    .inspect = inspect,
    .close = close_log,
};
