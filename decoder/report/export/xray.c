/* An XRay FDR log whose ticks are nanoseconds. Every entry has its exit, as llvm-xray needs: a call that was
 * aborted, suspended or cut by the window gets one where it was last seen. */
#include "decoder/base/text.h"
#include "decoder/read/xray/xray_records.h"
#include "decoder/report/export/exports.h"

enum { BLOCK_SIZE = 256 << 10, FUNCTION_RECORD_SIZE = 8 };

/* The recording's start. llvm-xray takes a tick of 0 for none. */
enum { FIRST_TICK = 1 };

struct log_writer {
    struct call_observer observer;
    FILE *out;
    const struct recording *recording;
    const struct call_window *window;
    struct call_functions functions;
    uint64_t block_count;
};

/* A call's `node` says whether its entry was written. */
struct thread_block {
    GByteArray *body;
    uint64_t first_time, time;
    size_t entry_end; /* of the latest entry and its arguments, while more may follow */
    size_t entry_offset;
};

/* The fields are packed, each in as many bytes as `sizes` has at that index. */
static void append_metadata(GByteArray *bytes, enum xray_kind kind, const char *sizes, const uint64_t *fields)
{
    uint8_t record[XRAY_METADATA_SIZE] = {xray_metadata_byte(kind)};
    for (size_t used = 1; *sizes; used += (size_t)(*sizes++ - '0'))
        memcpy(record + used, fields++, (size_t)(*sizes - '0'));
    g_byte_array_append(bytes, record, sizeof record);
}

/* llvm-xray 14 takes a block for the earlier of two only if both parts of its wall time are less, and may
 * shuffle the rest. So both are the block's number. */
static void flush_block(struct log_writer *writer, const struct call_lane *lane)
{
    enum { HEAD_RECORDS = 4 };
    struct thread_block *block = lane->state;
    uint64_t number = ++writer->block_count;
    g_autoptr(GByteArray) head = g_byte_array_new();
    append_metadata(head, XRAY_BUFFER_EXTENTS, "8",
                    (uint64_t[]){HEAD_RECORDS * XRAY_METADATA_SIZE + block->body->len});
    append_metadata(head, XRAY_NEW_BUFFER, "4",
                    (uint64_t[]){recording_thread(writer->recording, lane->thread)->tid});
    append_metadata(head, XRAY_WALL_TIME, "84", (uint64_t[]){number, MIN(number, G_USEC_PER_SEC - 1)});
    append_metadata(head, XRAY_PID, "4",
                    (uint64_t[]){recording_process(writer->recording, lane->process)->pid});
    append_metadata(head, XRAY_NEW_CPU, "28", (uint64_t[]){0, block->first_time});
    fwrite(head->data, 1, head->len, writer->out);
    fwrite(block->body->data, 1, block->body->len, writer->out);
    g_byte_array_set_size(block->body, 0);
    block->entry_end = 0;
}

/* llvm-xray reads the threads in no set order, and refuses any record that is earlier than the first it
 * meets. So where there are several, each starts with an event at the first tick. */
static struct thread_block *start_thread(const struct log_writer *writer)
{
    struct thread_block *block = g_new(struct thread_block, 1);
    *block = (struct thread_block){.body = g_byte_array_new(), .first_time = FIRST_TICK, .time = FIRST_TICK};
    if (writer->recording->threads->len > 1) {
        append_metadata(block->body, XRAY_CUSTOM_EVENT, "44", (uint64_t[]){strlen(XRAY_THREAD_START), 0});
        g_byte_array_append(block->body, (const guint8 *)XRAY_THREAD_START, strlen(XRAY_THREAD_START));
    }
    return block;
}

/* Makes the lane's block ready for a record at this time, and returns the record's time step. */
static uint32_t advance(struct log_writer *writer, struct call_lane *lane, uint64_t time)
{
    if (!lane->state)
        lane->state = start_thread(writer);
    time += FIRST_TICK;
    struct thread_block *block = lane->state;
    if (block->body->len >= BLOCK_SIZE)
        flush_block(writer, lane);
    if (block->body->len == 0)
        block->first_time = block->time = time;
    uint64_t step = time - block->time;
    block->time = time;
    if (step <= INT32_MAX)
        return (uint32_t)step;
    append_metadata(block->body, XRAY_TSC_WRAP, "8", &time);
    return 0;
}

/* A log that is exported again keeps its ids, so that its binary still names them. */
static uint32_t id_of(const struct log_writer *writer, uint32_t function)
{
    uint32_t location = call_functions_get(&writer->functions, function)->location;
    uint32_t own = interned_location(&writer->recording->interned, location)->trace;
    return own && writer->recording->sources->len == 1 ? own : function + 1;
}

static void append_function(struct log_writer *writer, struct call_lane *lane, uint32_t function,
                            enum xray_action action, uint64_t time)
{
    const uint32_t record[] = {id_of(writer, function) << XRAY_ID_SHIFT | action << 1,
                               advance(writer, lane, time)};
    g_byte_array_append(((struct thread_block *)lane->state)->body, (const guint8 *)record, sizeof record);
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    call->node = call->is_counted && !call->is_continued;
    if (!call->node)
        return;
    append_function((struct log_writer *)observer, lane, call->function, XRAY_ENTER, call->since);
    struct thread_block *block = lane->state;
    block->entry_end = block->body->len;
    block->entry_offset = block->body->len - FUNCTION_RECORD_SIZE;
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    (void)ending;
    struct log_writer *writer = (struct log_writer *)observer;
    if (call->node)
        append_function(writer, lane, call->function, XRAY_EXIT, call_window_clip(writer->window, time));
}

static void append_argument(struct thread_block *block, uint64_t argument)
{
    if (!block || !block->entry_end || block->entry_end != block->body->len)
        return;
    block->body->data[block->entry_offset] |= XRAY_ENTER_WITH_ARGUMENTS << 1;
    append_metadata(block->body, XRAY_CALL_ARGUMENT, "8", &argument);
    block->entry_end = block->body->len;
}

/* The format has no empty payload, so that becomes one zero byte. */
static void append_event(struct log_writer *writer, struct call_lane *lane, const struct event *event)
{
    const uint64_t fields[] = {MAX(event->size, 1), advance(writer, lane, event->time), event->detail};
    GByteArray *body = ((struct thread_block *)lane->state)->body;
    append_metadata(body, event->kind == EVENT_TYPED ? XRAY_TYPED_EVENT : XRAY_CUSTOM_EVENT, "442", fields);
    g_byte_array_append(body, event->size ? event->payload : (const guint8 *)"", fields[0]);
}

static void observe_event(struct call_observer *observer, struct call_lane *lane, const struct event *event)
{
    struct log_writer *writer = (struct log_writer *)observer;
    if (!lane || !call_window_holds(writer->window, event->time))
        return;
    if (event->kind == EVENT_ARGUMENT)
        append_argument(lane->state, event->address);
    else if (event->kind == EVENT_CUSTOM || event->kind == EVENT_TYPED)
        append_event(writer, lane, event);
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    struct thread_block *block = lane->state;
    if (!block)
        return;
    flush_block((struct log_writer *)observer, lane);
    g_byte_array_unref(block->body);
    g_free(block);
}

static void write_names(const struct log_writer *writer, FILE *names)
{
    for (uint32_t function = 0; function < writer->functions.items->len; function++) {
        g_autofree char *name =
            text_printable(call_functions_get(&writer->functions, function)->definition->function);
        fprintf(names, "%u\t%s\n", id_of(writer, function), name);
    }
}

void export_xray(FILE *out, FILE *names, struct recording *recording, struct symbols *symbols,
                 const struct call_window *window)
{
    const struct xray_header header = {
        XRAY_FDR_VERSION, XRAY_MODE_FDR, XRAY_CONSTANT_AND_NONSTOP_TSC, 1000000000, {BLOCK_SIZE}};
    fwrite(&header, sizeof header, 1, out);
    struct log_writer writer = {
        .observer = {.begin = begin, .end = end, .release = release, .event = observe_event},
        .out = out,
        .recording = recording,
        .window = window};
    call_functions_init(&writer.functions, &recording->interned, symbols);
    call_walk(recording, &writer.functions, window, &writer.observer);
    if (names)
        write_names(&writer, names);
    call_functions_deinit(&writer.functions);
}
