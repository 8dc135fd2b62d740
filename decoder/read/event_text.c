/* Events as `dump` shows them. */
#include <inttypes.h>

#include "decoder/base/text.h"
#include "decoder/read/inspector.h"
#include "decoder/read/wait_kinds.h"

enum shown_field {
    SHOW_ADDRESS = 1 << 0,
    SHOW_SIZE = 1 << 1,
    SHOW_STACK = 1 << 2,
    SHOW_LOCATION = 1 << 3,
    SHOW_DETAIL = 1 << 4,
    SHOW_PAYLOAD = 1 << 5,
    SHOW_WAIT_KIND = 1 << 6,
    SHOW_LOCK_MODE = 1 << 7,
};

static const struct {
    const char *name;
    unsigned fields;
} kinds[EVENT_KIND_COUNT] = {
    [EVENT_ALLOCATION] = {"allocation", SHOW_ADDRESS | SHOW_SIZE | SHOW_STACK},
    [EVENT_FREE] = {"free", SHOW_ADDRESS | SHOW_STACK},
    [EVENT_MAP] = {"map", SHOW_ADDRESS | SHOW_SIZE | SHOW_STACK},
    [EVENT_UNMAP] = {"unmap", SHOW_ADDRESS | SHOW_SIZE | SHOW_STACK},
    [EVENT_RESIDENT] = {"resident", SHOW_SIZE},
    [EVENT_MEMORY_MAP] = {"memory map record", SHOW_SIZE | SHOW_DETAIL},
    [EVENT_SAMPLING] = {"sampling", SHOW_SIZE},
    [EVENT_ENTER] = {"enter", SHOW_LOCATION},
    [EVENT_EXIT] = {"exit", SHOW_LOCATION},
    [EVENT_ABORT] = {"abort", SHOW_LOCATION | SHOW_DETAIL},
    [EVENT_CALL_RUN] = {"run of calls", SHOW_SIZE},
    [EVENT_OPEN_CALL] = {"open call", SHOW_LOCATION},
    [EVENT_CALL_AGE] = {"age of open call", SHOW_SIZE},
    [EVENT_ARGUMENT] = {"argument", SHOW_ADDRESS},
    [EVENT_VALUES] = {"values", SHOW_LOCATION | SHOW_SIZE | SHOW_DETAIL},
    [EVENT_WAIT] = {"wait", SHOW_SIZE | SHOW_WAIT_KIND},
    [EVENT_LOCK_WAIT] = {"lock wait", SHOW_ADDRESS | SHOW_LOCATION | SHOW_LOCK_MODE},
    [EVENT_LOCK_TAKEN] = {"lock taken", SHOW_ADDRESS | SHOW_LOCATION | SHOW_LOCK_MODE},
    [EVENT_LOCK_RELEASED] = {"lock released", SHOW_ADDRESS | SHOW_LOCATION | SHOW_LOCK_MODE},
    [EVENT_CUSTOM] = {"custom event", SHOW_SIZE | SHOW_PAYLOAD},
    [EVENT_TYPED] = {"typed event", SHOW_SIZE | SHOW_DETAIL | SHOW_PAYLOAD},
    [EVENT_MARK] = {"mark", SHOW_PAYLOAD},
    [EVENT_HEAP_SUMMARY] = {"heap summary", SHOW_STACK},
    [EVENT_CALL_SUMMARY] = {"call summary", SHOW_LOCATION},
    [EVENT_GAP] = {"gap", 0},
    [EVENT_THREAD_END] = {"thread end", 0},
    [EVENT_PROCESS_END] = {"process end", 0},
    [EVENT_SCAN] = {"scan", 0},
};

static void describe_flags(const struct event *event, GString *text)
{
    if (event->flags & EVENT_REALLOCATION)
        g_string_append(text, " (realloc)");
    if (event->flags & EVENT_POOL)
        g_string_append(text, " (pool)");
    if (event->flags & EVENT_TAIL_CALL)
        g_string_append(text, " (tail call)");
    if (event->flags & EVENT_GUESSED)
        g_string_append(text, " (guessed)");
    if (event->flags & EVENT_GAVE_UP)
        g_string_append(text, " (gave up)");
    if (event->flags & EVENT_KNOWS_BLOCK)
        g_string_append_printf(text, " of %" PRIu64 " bytes from stack %" PRIu32, event->size, event->origin);
}

void event_describe(const struct event *event, GString *text)
{
    unsigned fields = kinds[event->kind].fields;
    g_string_append(text, kinds[event->kind].name);
    if (fields & SHOW_ADDRESS)
        g_string_append_printf(text, " 0x%" PRIx64, event->address);
    if (fields & SHOW_SIZE)
        g_string_append_printf(text, " size %" PRIu64, event->size);
    if (fields & SHOW_STACK)
        g_string_append_printf(text, " stack %" PRIu32, event->stack);
    if (fields & SHOW_LOCATION && event->location)
        g_string_append_printf(text, " location %" PRIu32, event->location);
    if (fields & SHOW_DETAIL)
        g_string_append_printf(text, " type %u", event->detail);
    if (fields & SHOW_WAIT_KIND)
        g_string_append_printf(text, " %s", wait_kind_name(event->detail));
    if (fields & SHOW_LOCK_MODE)
        g_string_append_printf(text, " %s", lock_mode_name(event->detail));
    if (event->kind == EVENT_LOCK_WAIT && event->size)
        g_string_append_printf(text, " held by %" PRIu64, event->size);
    if (fields & SHOW_PAYLOAD) {
        g_string_append(text, " \"");
        text_append_printable(text, event->payload, event->size);
        g_string_append_c(text, '"');
    }
    describe_flags(event, text);
}
