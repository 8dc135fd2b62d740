#include "recorder/calls/program_events.h"

#include <stdatomic.h>
#include <string.h>

#include "recorder/base/varint.h"
#include "recorder/format/call_records.h"
#include "recorder/os/clock.h"
#include "recorder/state/recording.h"
#include "recorder/store/definitions.h"
#include "recorder/store/problems.h"
#include "recorder/store/quota.h"
#include "recorder/store/thread.h"

static _Atomic bool has_cut, has_events;

static size_t cut_to_limit(size_t size)
{
    if (size <= CALL_PAYLOAD_MAX_SIZE)
        return size;
    if (!atomic_exchange(&has_cut, true))
        problem_note(false, "the program's own events or marks were cut to %d bytes", CALL_PAYLOAD_MAX_SIZE);
    return CALL_PAYLOAD_MAX_SIZE;
}

static void write_event(enum call_extended_kind kind, uint16_t type, const void *payload, size_t size)
{
    if (recording_of(RECORDED_ANYTHING) != RECORDING_ON)
        return;
    if (!has_events)
        has_events = definitions_write_extended(EXTENDED_CALL_EVENTS_USED, "", 0, NULL, 0);
    struct buffer *buffer = buffer_enter();
    if (!buffer)
        return;
    size = payload ? cut_to_limit(size) : 0;
    if (buffer_reserve(buffer, size + BUFFER_RESERVE)) {
        uint8_t head[2 * VARINT_MAX_SIZE];
        uint8_t *end = put_varint(kind == EXTENDED_CALL_TYPED ? put_varint(head, type) : head, size);
        buffer_stamp(buffer, clock_ticks());
        buffer_write_extended(buffer, kind, head, (size_t)(end - head), payload, size);
    }
    buffer_leave(buffer);
}

void program_events_custom(const void *payload, size_t size)
{
    write_event(EXTENDED_CALL_CUSTOM, 0, payload, size);
}

void program_events_typed(uint16_t type, const void *payload, size_t size)
{
    write_event(EXTENDED_CALL_TYPED, type, payload, size);
}

/* Heap records carry a time only now and then, so the first after the mark is made to. */
static uint64_t stamp_moment(void)
{
    struct buffer *buffer = recording_of(RECORDED_ANYTHING) == RECORDING_ON ? buffer_enter() : NULL;
    uint64_t ticks = clock_ticks_after();
    if (buffer) {
        buffer->time_is_due = true;
        buffer_leave(buffer);
    }
    return ticks;
}

void program_events_mark(const char *name)
{
    if (!name || recording_of(RECORDED_ANYTHING) < RECORDING_PAUSED || !quota_allows_names())
        return;
    size_t size = cut_to_limit(strnlen(name, CALL_PAYLOAD_MAX_SIZE + 1));
    uint8_t head[2 * VARINT_MAX_SIZE];
    uint8_t *end = put_varint(put_varint(head, stamp_moment()), size);
    definitions_write_extended(EXTENDED_CALL_MARK, head, (size_t)(end - head), name, size);
}

void program_events_forget_parent(void)
{
    has_cut = false;
    has_events = false;
}
