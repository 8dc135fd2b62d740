#include "decoder/read/xray/xray_records.h"

#include <inttypes.h>

#include "decoder/base/text.h"

enum { BASIC_FUNCTION = 0, BASIC_ARGUMENT = 1, SHOWN_PAYLOAD_BYTES = 64 };

struct basic_record {
    uint16_t type;
    uint8_t cpu, action;
    uint32_t function;
    union {
        struct {
            uint64_t ticks;
            uint32_t tid, pid;
        } call;
        struct {
            uint32_t tid, pid;
            uint64_t value;
        } argument;
    };
    uint64_t padding;
};

_Static_assert(sizeof(struct basic_record) == XRAY_BASIC_RECORD_SIZE, "as in the file");

static bool cut_short(const struct xray_parser *parser)
{
    return error_at(&parser->cursor, "the record is cut short");
}

static bool set_function(const struct xray_parser *parser, struct xray_record *record, unsigned action,
                         uint32_t id)
{
    record->kind = XRAY_FUNCTION;
    record->action = action;
    record->value = id;
    return action < XRAY_ACTION_COUNT ||
           error_at(&parser->cursor, "unknown kind of function record %u", action);
}

static bool parse_basic(struct xray_parser *parser, struct cursor *rest, struct xray_record *record)
{
    struct basic_record stored;
    if (!cursor_read(rest, &stored, sizeof stored))
        return cut_short(parser);
    bool has_pid = parser->header->version >= XRAY_BASIC_VERSION;
    if (stored.type == BASIC_ARGUMENT) {
        *record = (struct xray_record){.kind = XRAY_CALL_ARGUMENT,
                                       .tid = stored.argument.tid,
                                       .pid = has_pid ? stored.argument.pid : 0,
                                       .value = stored.argument.value};
        return true;
    }
    if (stored.type != BASIC_FUNCTION)
        return error_at(&parser->cursor, "unknown type of record %u", stored.type);
    *record = (struct xray_record){
        .tid = stored.call.tid, .pid = has_pid ? stored.call.pid : 0, .small = stored.cpu};
    parser->ticks = stored.call.ticks;
    return set_function(parser, record, stored.action, stored.function);
}

/* A metadata record is long enough for each of its fields. */
static uint64_t field(struct cursor *fields, size_t size)
{
    uint64_t value = 0;
    cursor_read(fields, &value, size);
    return value;
}

static bool parse_event(struct xray_parser *parser, struct cursor *fields, struct cursor *rest,
                        struct xray_record *record)
{
    int32_t size = (int32_t)field(fields, 4);
    if (size <= 0)
        return error_at(&parser->cursor, "an event has size %" PRId32, size);
    record->value = (uint64_t)size;
    if (!cursor_read_bytes(rest, record->value, &record->payload))
        return error_at(&parser->cursor, "an event's %" PRId32 " bytes run past the end of its block", size);
    if (record->kind == XRAY_CUSTOM_EVENT && parser->header->version < XRAY_FDR_VERSION)
        return true; /* it has a time of its own, which later records do not count from */
    parser->ticks += (uint64_t)(int32_t)field(fields, 4);
    record->small = record->kind == XRAY_TYPED_EVENT ? (uint32_t)field(fields, 2) : 0;
    return true;
}

static bool parse_metadata(struct xray_parser *parser, struct cursor *rest, struct xray_record *record)
{
    const uint8_t *bytes;
    if (!cursor_read_bytes(rest, XRAY_METADATA_SIZE, &bytes))
        return cut_short(parser);
    struct cursor fields = cursor_over(bytes, XRAY_METADATA_SIZE, NULL);
    record->kind = field(&fields, 1) >> 1;
    switch (record->kind) {
    case XRAY_NEW_BUFFER:
        record->tid = (uint32_t)field(&fields, 4);
        return true;
    case XRAY_PID:
        record->pid = (uint32_t)field(&fields, 4);
        return true;
    case XRAY_NEW_CPU:
        record->small = (uint32_t)field(&fields, 2);
        parser->ticks = field(&fields, 8);
        return true;
    case XRAY_TSC_WRAP:
        parser->ticks = field(&fields, 8);
        return true;
    case XRAY_WALL_TIME:
    case XRAY_CALL_ARGUMENT:
    case XRAY_BUFFER_EXTENTS:
        record->value = field(&fields, 8);
        record->small = (uint32_t)field(&fields, 4);
        return true;
    case XRAY_CUSTOM_EVENT:
    case XRAY_TYPED_EVENT:
        return parse_event(parser, &fields, rest, record);
    case XRAY_END_OF_BUFFER:
        return error_at(&parser->cursor, "EndOfBuffer is not valid from version 2 on");
    default:
        return error_at(&parser->cursor, "unknown kind of metadata record %u", record->kind);
    }
}

static bool parse_fdr(struct xray_parser *parser, struct cursor *rest, struct xray_record *record)
{
    struct cursor ahead = *rest;
    uint32_t words[2];
    if (!cursor_read(&ahead, words, sizeof words))
        return cut_short(parser);
    if (words[0] & 1)
        return parse_metadata(parser, rest, record);
    *rest = ahead;
    parser->ticks += words[1];
    return set_function(parser, record, words[0] >> 1 & 7, words[0] >> XRAY_ID_SHIFT);
}

bool xray_parse_record(struct xray_parser *parser, struct xray_record *record)
{
    struct cursor rest = parser->cursor;
    if (!(parser->header->mode == XRAY_MODE_FDR ? parse_fdr : parse_basic)(parser, &rest, record))
        return false;
    parser->cursor = rest;
    return true;
}

const char *xray_kind_name(enum xray_kind kind)
{
    static const char *const names[XRAY_KIND_COUNT] = {
        "NewBuffer",    "EndOfBuffer",   "NewCPUId",   "TSCWrap", "WallTime", "CustomEvent",
        "CallArgument", "BufferExtents", "TypedEvent", "Pid",     "Function"};
    return names[kind];
}

static void describe_event(const struct xray_record *record, GString *text)
{
    if (record->kind == XRAY_TYPED_EVENT)
        g_string_append_printf(text, " type %" PRIu32, record->small);
    g_string_append_printf(text, " size %" PRIu64 " \"", record->value);
    text_append_printable(text, record->payload, MIN(record->value, SHOWN_PAYLOAD_BYTES));
    g_string_append(text, record->value > SHOWN_PAYLOAD_BYTES ? "\"..." : "\"");
}

void xray_describe_record(const struct xray_record *record, uint64_t ticks, GString *text)
{
    static const char *const actions[XRAY_ACTION_COUNT] = {"enter", "exit", "tail exit",
                                                           "enter with arguments"};
    g_string_append(text, xray_kind_name(record->kind));
    switch (record->kind) {
    case XRAY_NEW_BUFFER:
        g_string_append_printf(text, " thread %" PRIu32, record->tid);
        return;
    case XRAY_PID:
        g_string_append_printf(text, " %" PRIu32, record->pid);
        return;
    case XRAY_WALL_TIME:
        g_string_append_printf(text, " %" PRIu64 ".%06" PRIu32, record->value, record->small);
        return;
    case XRAY_CALL_ARGUMENT:
    case XRAY_BUFFER_EXTENTS:
        g_string_append_printf(text, " %" PRIu64, record->value);
        return;
    case XRAY_NEW_CPU:
        g_string_append_printf(text, " %" PRIu32, record->small);
        break;
    case XRAY_FUNCTION:
        g_string_append_printf(text, " %s #%" PRIu64, actions[record->action], record->value);
        break;
    case XRAY_CUSTOM_EVENT:
    case XRAY_TYPED_EVENT:
        describe_event(record, text);
        break;
    default:
        break;
    }
    g_string_append_printf(text, " tsc %" PRIu64, ticks);
}
