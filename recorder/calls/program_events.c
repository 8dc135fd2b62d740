#include "recorder/calls/program_events.h"

#include "recorder/buffer/definitions.h"
#include "recorder/image/image.h"
#include "recorder/ring/room.h"

static _Atomic bool has_cut, has_events;

static size_t cut_to_limit(size_t size)
{
    if (size <= CALL_PAYLOAD_MAX_SIZE)
        return size;
    if (!atomic_exchange(&has_cut, true))
        image_note_problem(false, "the program's own events or marks were cut to %d bytes",
                           CALL_PAYLOAD_MAX_SIZE);
    return CALL_PAYLOAD_MAX_SIZE;
}

static void write_event(enum call_extended_kind kind, uint16_t type, const void *payload, size_t size)
{
    if (!image_records(RECORDED_ANYTHING))
        return;
    if (!has_events)
        has_events = definitions_write_extended(EXTENDED_CALL_EVENTS_USED, "", 0, NULL, 0);
    struct buffer *buffer = buffer_enter();
    if (!buffer)
        return;
    size = payload ? cut_to_limit(size) : 0;
    if (buffer_reserve(buffer, size + BUFFER_ROOM)) {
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
    struct buffer *buffer = image_records(RECORDED_ANYTHING) ? buffer_enter() : NULL;
    uint64_t ticks = clock_ticks_after();
    if (buffer) {
        buffer->time_is_due = true;
        buffer_leave(buffer);
    }
    return ticks;
}

void program_events_mark(const char *name)
{
    if (!name || !image_is_on(RECORDED_ANYTHING) || !room_for_names())
        return;
    size_t size = cut_to_limit(strnlen(name, CALL_PAYLOAD_MAX_SIZE + 1));
    uint8_t head[2 * VARINT_MAX_SIZE];
    uint8_t *end = put_varint(put_varint(head, stamp_moment()), size);
    definitions_write_extended(EXTENDED_CALL_MARK, head, (size_t)(end - head), name, size);
}

static void forget_parent(void)
{
    has_cut = false;
    has_events = false;
}

IMAGE_OBSERVER(program_events) = {.forked = forget_parent};
