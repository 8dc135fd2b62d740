#include "decoder/read/libcalls/libcall_decode.h"

#include <inttypes.h>

#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/run.h"
#include "decoder/read/wait_kinds.h"
#include "recorder/format/stack_records.h"

/* Kept until all definitions are read, as its module's may come later. */
struct defined_frame {
    uint64_t id, module, address;
    char *name;
    bool is_function;
};

struct image_libcalls {
    GArray *frames;               /* struct defined_frame */
    struct number_map wait_kinds; /* by a function's frame */
};

static bool read_numbers(struct cursor *fields, uint64_t *numbers, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (!cursor_read_varint(fields, &numbers[index]))
            return false;
    return true;
}

static bool decode_frame(struct block_decoder *decoder, bool is_function, struct cursor *fields)
{
    uint64_t numbers[3];
    struct cursor name = {0};
    if (!read_numbers(fields, numbers, G_N_ELEMENTS(numbers)) || !numbers[0] ||
        numbers[0] > DEFINITION_ID_MAX || (is_function && !cursor_read_counted(fields, &name)))
        return error_at(fields, "the definition of a library function or lock is cut short or has a bad id");
    struct defined_frame frame = {numbers[0], numbers[1], numbers[2], NULL, is_function};
    if (cursor_left(&name))
        frame.name = g_strndup((const char *)name.next, cursor_left(&name));
    if (decoder->description) {
        BLOCK_DESCRIBE(decoder, "%s %" PRIu64 " module=%" PRIu64 " address=0x%" PRIx64 " %s",
                       is_function ? "library function" : "static lock", frame.id, frame.module,
                       frame.address, frame.name ? frame.name : "");
        g_free(frame.name);
        return true;
    }
    struct image_libcalls *state = decoder->image->families[FAMILY_LIBCALLS];
    if (!state->frames)
        state->frames = g_array_new(false, false, sizeof frame);
    g_array_append_val(state->frames, frame);
    return true;
}

static bool decode_wait(struct block_decoder *decoder, struct cursor *fields)
{
    enum { SPAN, NANOSECONDS, SIGNS, FUNCTION, COUNT };
    uint64_t numbers[COUNT];
    if (!read_numbers(fields, numbers, COUNT))
        return error_at(fields, "a wait is cut short");
    const struct image_libcalls *state = decoder->image->families[FAMILY_LIBCALLS];
    enum wait_kind kind = number_map_get(&state->wait_kinds, numbers[FUNCTION]);
    bool is_unmeasured = numbers[SIGNS] & WAIT_SIGN_UNMEASURED;
    if (is_unmeasured && kind == WAIT_OTHER)
        return true;
    const struct timebase *timebase = &run_image_of(decoder->image)->run->timebase;
    struct event *event = block_emit(decoder, EVENT_WAIT);
    event->address = timebase_time(timebase, decoder->ticks - MIN(numbers[SPAN], decoder->ticks));
    uint64_t span_ns = timebase_time(timebase, decoder->ticks) - event->address;
    event->size = is_unmeasured ? span_ns : MIN(numbers[NANOSECONDS], span_ns);
    event->detail = is_unmeasured || numbers[SIGNS] & WAIT_SIGN_BLOCKED ? kind : WAIT_PROCESSOR;
    bool is_mixed = numbers[SIGNS] & WAIT_SIGN_BLOCKED && numbers[SIGNS] & WAIT_SIGN_PREEMPTED;
    event->flags = is_unmeasured || is_mixed ? EVENT_GUESSED : 0;
    return true;
}

static bool decode_lock(struct block_decoder *decoder, enum event_kind kind, struct cursor *fields)
{
    enum { MODE, LOCK, CALLER, STATIC_LOCK, LAST, COUNT };
    uint64_t numbers[COUNT];
    if (!read_numbers(fields, numbers, COUNT) || numbers[MODE] >= LOCK_MODE_COUNT)
        return error_at(fields, "a lock's record is cut short or has a bad mode");
    const struct stack_decoder *frames = decoder->image->families[FAMILY_STACK];
    struct event *event = block_emit(decoder, kind);
    event->detail = (uint16_t)numbers[MODE];
    event->address = numbers[LOCK];
    event->location = stack_decoder_location(frames, numbers[CALLER]);
    event->origin = stack_decoder_location(frames, numbers[STATIC_LOCK]);
    event->size = kind == EVENT_LOCK_WAIT ? numbers[LAST] : 0;
    event->flags = kind == EVENT_LOCK_TAKEN && numbers[LAST] ? EVENT_GAVE_UP : 0;
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    if (decoder->channel == CHANNEL_DEFINITIONS)
        return kind > LIBCALL_STATIC_LOCK || decode_frame(decoder, kind == LIBCALL_FUNCTION, fields);
    switch (kind) {
    case LIBCALL_WAIT:
        return decode_wait(decoder, fields);
    case LIBCALL_LOCK_WAIT:
        return decode_lock(decoder, EVENT_LOCK_WAIT, fields);
    case LIBCALL_LOCK_TAKEN:
        return decode_lock(decoder, EVENT_LOCK_TAKEN, fields);
    case LIBCALL_LOCK_RELEASED:
        return decode_lock(decoder, EVENT_LOCK_RELEASED, fields);
    default:
        return true;
    }
}

static void define_frames(struct image *image)
{
    struct image_libcalls *state = image->families[FAMILY_LIBCALLS];
    for (size_t index = 0; state->frames && index < state->frames->len; index++) {
        const struct defined_frame *frame = &g_array_index(state->frames, struct defined_frame, index);
        const struct location location = {
            .kind = LOCATION_NATIVE,
            .module = stack_decoder_module(image->families[FAMILY_STACK], frame->module),
            .address = frame->address,
            .is_library_call = frame->is_function,
            .function = frame->name,
        };
        stack_decoder_define_frame(image, (uint32_t)frame->id, &location);
        enum wait_kind kind = frame->name ? wait_kind_of_function(frame->name) : WAIT_OTHER;
        if (kind != WAIT_OTHER)
            number_map_put(&state->wait_kinds, frame->id, kind);
    }
}

static void close_image(struct image *image)
{
    struct image_libcalls *state = image->families[FAMILY_LIBCALLS];
    for (size_t index = 0; state->frames && index < state->frames->len; index++)
        g_free(g_array_index(state->frames, struct defined_frame, index).name);
    g_clear_pointer(&state->frames, g_array_unref);
    number_map_deinit(&state->wait_kinds);
}

const struct family libcalls_family = {
    .first_extended = EXTENDED_LIBCALLS,
    .end_extended = LIBCALL_END,
    .image_state_size = sizeof(struct image_libcalls),
    .decode_extended = decode_extended,
    .defined = define_frames,
    .close = close_image,
};
