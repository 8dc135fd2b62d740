#include "recorder/libcalls/libcall_events.h"

#include "recorder/libcalls/library_functions.h"
#include "recorder/os/clock.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

enum { MOST_FIELDS = 5 };

/* The stamp follows earlier loads: a lock is taken after another thread's release. */
static struct buffer *begin_record(void)
{
    struct buffer *buffer = buffer_enter();
    if (buffer)
        buffer_stamp(buffer, clock_ticks_after());
    return buffer;
}

static void end_record(struct buffer *buffer, enum libcall_extended_kind kind, const uint64_t *fields,
                       size_t count)
{
    uint8_t bytes[MOST_FIELDS * VARINT_MAX_SIZE], *end = bytes;
    for (size_t index = 0; index < count; index++)
        end = put_varint(end, fields[index]);
    buffer_write_extended(buffer, kind, bytes, (size_t)(end - bytes), NULL, 0);
    buffer_leave(buffer);
}

void libcall_events_wait(uint64_t start_ticks, uint64_t nanoseconds, unsigned signs, uintptr_t function)
{
    uint32_t id = function ? library_function_id(function) : 0;
    struct buffer *buffer = begin_record();
    if (!buffer)
        return;
    uint64_t span = buffer->ticks > start_ticks ? buffer->ticks - start_ticks : 0;
    const uint64_t fields[] = {span, nanoseconds, signs, id};
    end_record(buffer, LIBCALL_WAIT, fields, sizeof fields / sizeof *fields);
}

void libcall_events_lock(enum libcall_extended_kind kind, const struct lock_use *use, uint64_t last_field)
{
    if (recording_of(RECORDED_LIBCALLS) != RECORDING_ON)
        return;
    const uint64_t fields[MOST_FIELDS] = {use->mode, (uintptr_t)use->lock,
                                          frames_of_return(use->return_address),
                                          library_static_lock_id((uintptr_t)use->lock), last_field};
    struct buffer *buffer = begin_record();
    if (buffer)
        end_record(buffer, kind, fields, MOST_FIELDS);
}
