#include "decoder/read/memprof/memprof_source.h"

#include "decoder/read/mapped_input.h"
#include "decoder/read/memprof/memprof_parser.h"

struct memprof_file {
    struct source source;
    GMappedFile *file;
    uint32_t process, thread; /* NO_PROCESS if --pid asks for one: the file has none */
};

struct memprof_lane {
    struct lane lane;
    struct memprof_file *memprof;
    struct memprof_parser parser;
    struct error error;
    bool has_ended;
};

static bool recognises(const uint8_t *head, size_t size)
{
    return size > MEMPROF_MAGIC_SIZE && memcmp(head, MEMPROF_SYMBOLS_MAGIC, MEMPROF_MAGIC_SIZE) == 0 &&
           head[MEMPROF_MAGIC_SIZE] < ' ';
}

static bool open_file(struct source *source, const struct recording_options *options, struct error *error)
{
    struct memprof_file *memprof = (struct memprof_file *)source;
    struct recording *recording = source->recording;
    if (!(memprof->file = mapped_input_open(source->path, error)))
        return false;
    struct memprof_parser parser;
    memprof_parser_init(&parser, mapped_input_cursor(memprof->file, error), &recording->interned);
    bool has_prologue = memprof_parse_record(&parser, NULL);
    memprof_parser_deinit(&parser);
    if (!has_prologue)
        return error_prefix(error, "%s", source->path);
    source->total_bytes = source->duration_ns = g_mapped_file_get_length(memprof->file);
    recording->contents |= CONTENT_HEAP;
    memprof->process = NO_PROCESS;
    if (options->pid)
        return true;
    memprof->process = recording_add_process(recording, &(struct process){.parent = NO_PROCESS,
                                                                          .command = "(memprof file)",
                                                                          .end_time = source->duration_ns});
    memprof->thread = recording_add_thread(recording, &(struct thread){.process = memprof->process});
    return true;
}

/* Nothing after a fault can be read, as records have no marks to find them by. */
static bool read_record(struct memprof_lane *lane, struct event **next)
{
    if (lane->parser.part == MEMPROF_END)
        return false;
    if (memprof_parse_record(&lane->parser, next))
        return true;
    const struct source *source = &lane->memprof->source;
    recording_add_damage(source->recording, "%s: %s", source->path, lane->error.message);
    return false;
}

static size_t finish_events(const struct memprof_lane *lane, struct event *events, const struct event *end)
{
    for (struct event *event = events; event < end; event++) {
        event->process = lane->memprof->process;
        event->thread = lane->memprof->thread;
    }
    lane->memprof->source.done_bytes = cursor_offset(&lane->parser.cursor);
    return (size_t)(end - events);
}

static size_t read_lane(struct lane *base, struct event *events)
{
    struct memprof_lane *lane = (struct memprof_lane *)base;
    struct event *next = events;
    while (!lane->has_ended && next + MEMPROF_MAX_EVENTS <= events + LANE_BATCH) {
        lane->has_ended = !read_record(lane, &next);
        if (lane->has_ended)
            *next++ = (struct event){.time = lane->memprof->source.duration_ns, .kind = EVENT_PROCESS_END};
    }
    return finish_events(lane, events, next);
}

static void close_lane(struct lane *base)
{
    memprof_parser_deinit(&((struct memprof_lane *)base)->parser);
    g_free(base);
}

static struct memprof_lane *open_lane(struct memprof_file *memprof)
{
    struct memprof_lane *lane = g_new(struct memprof_lane, 1);
    *lane = (struct memprof_lane){.lane = {.read = read_lane, .close = close_lane}, .memprof = memprof};
    memprof_parser_init(&lane->parser, mapped_input_cursor(memprof->file, &lane->error),
                        &memprof->source.recording->interned);
    return lane;
}

static void add_lanes(struct source *source, struct merge *merge)
{
    struct memprof_file *memprof = (struct memprof_file *)source;
    if (memprof->process != NO_PROCESS)
        merge_add(merge, &open_lane(memprof)->lane);
}

static void inspect_records(struct memprof_lane *lane, struct inspector *inspector)
{
    g_autoptr(GString) text = g_string_new(NULL);
    lane->parser.description = inspector->record ? text : NULL;
    for (;;) {
        uint64_t offset = cursor_offset(&lane->parser.cursor);
        struct event events[MEMPROF_MAX_EVENTS], *next = events;
        if (!read_record(lane, &next))
            return;
        size_t count = finish_events(lane, events, next);
        if (inspector->events && count > 0)
            inspector->events(inspector, events, count);
        if (!inspector->record)
            continue;
        for (size_t index = 0; index < count; index++)
            event_describe(&events[index], g_string_append(text, index ? "; " : ""));
        inspector->record(inspector, offset, text->str);
        g_string_truncate(text, 0);
    }
}

static void inspect(struct source *source, struct inspector *inspector)
{
    struct memprof_file *memprof = (struct memprof_file *)source;
    if (memprof->process == NO_PROCESS)
        return;
    const struct stored_block block = {.file = source->path,
                                       .stored_bytes = source->total_bytes,
                                       .record_bytes = source->total_bytes,
                                       .kind = "events",
                                       .process = memprof->process,
                                       .thread = memprof->thread,
                                       .details = "Tarantool memprof"};
    inspector->block(inspector, &block);
    struct memprof_lane *lane = open_lane(memprof);
    inspect_records(lane, inspector);
    close_lane(&lane->lane);
}

static void close_file(struct source *source)
{
    g_clear_pointer(&((struct memprof_file *)source)->file, g_mapped_file_unref);
}

const struct source_format memprof_format = {
    .name = "memprof file",
    .size = sizeof(struct memprof_file),
    .recognises = recognises,
    .open = open_file,
    .add_lanes = add_lanes,
    .inspect = inspect,
    .close = close_file,
};
