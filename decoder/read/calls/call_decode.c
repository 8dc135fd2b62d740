#include "decoder/read/calls/call_decode.h"

#include <inttypes.h>

#include "decoder/read/calls/call_details.h"
#include "decoder/read/calls/call_run.h"
#include "decoder/read/calls/raw_values.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/run.h"
#include "recorder/base/varint.h"

struct cut_function {
    uint64_t module, address;
};

struct image_calls {
    bool has_calls;
    GArray *cut_functions; /* kept until their modules have been read */
};

struct block_calls {
    uint64_t stack_pointer; /* of the latest record that had one, shifted */
    uint64_t depth, uncounted, next_listed;
};

static bool cut_short(struct block_decoder *decoder)
{
    return error_at(&decoder->cursor, "a call record is cut short");
}

static inline bool read_function(struct block_decoder *decoder, uint32_t *location)
{
    uint64_t frame;
    if (!cursor_read_varint(&decoder->cursor, &frame))
        return cut_short(decoder);
    *location = stack_decoder_location(decoder->image->families[FAMILY_STACK], frame);
    return *location || error_at(&decoder->cursor, "a call refers to unknown function %" PRIu64, frame);
}

static inline bool read_steps(struct block_decoder *decoder)
{
    uint64_t steps;
    if (!cursor_read_varint(&decoder->cursor, &steps))
        return cut_short(decoder);
    decoder->ticks += steps << CALL_STEP_SHIFT;
    return true;
}

static inline bool decode_entry(struct block_decoder *decoder)
{
    uint32_t location = 0;
    if (!read_function(decoder, &location))
        return false;
    block_emit(decoder, EVENT_ENTER)->location = location;
    return true;
}

static bool decode_with_stack_pointer(struct block_decoder *decoder, enum event_kind kind, unsigned detail)
{
    struct block_calls *state = decoder->families[FAMILY_CALLS];
    uint32_t location = 0;
    uint64_t change;
    if (!read_steps(decoder) || !read_function(decoder, &location))
        return false;
    if (!cursor_read_varint(&decoder->cursor, &change))
        return cut_short(decoder);
    state->stack_pointer += (uint64_t)zigzag_decode(change);
    struct event *event = block_emit(decoder, kind);
    event->location = location;
    event->address = state->stack_pointer << CALL_STACK_POINTER_SHIFT;
    event->detail = (uint16_t)detail;
    return true;
}

static bool decode_leave(struct block_decoder *decoder, uint8_t tag)
{
    if (!decode_with_stack_pointer(decoder, EVENT_ABORT, (tag - TAG_CALL_LEAVE) % LEAVE_REASON_COUNT))
        return false;
    decoder->next[-1].size = tag < TAG_CALL_LEAVE_INEXACT ? EXIT_AT_STACK_POINTER : EXIT_NEAR_STACK_POINTER;
    return true;
}

static bool decode_open(struct block_decoder *decoder)
{
    struct block_calls *state = decoder->families[FAMILY_CALLS];
    uint64_t listed;
    if (!cursor_read_varint(&decoder->cursor, &state->depth) ||
        !cursor_read_varint(&decoder->cursor, &state->uncounted) ||
        !cursor_read_varint(&decoder->cursor, &listed))
        return cut_short(decoder);
    if (state->depth > UINT32_MAX || state->uncounted > state->depth ||
        listed > MIN(state->depth, CALL_OPEN_MAX_FUNCTIONS))
        return error_at(&decoder->cursor, "the list of open calls contradicts itself");
    state->next_listed = state->depth - listed;
    if (state->depth == 0)
        block_emit(decoder, EVENT_OPEN_CALL);
    else
        BLOCK_DESCRIBE(decoder, "open calls %" PRIu64 ", uncounted %" PRIu64, state->depth, state->uncounted);
    return true;
}

static bool decode_listed(struct block_decoder *decoder)
{
    struct block_calls *state = decoder->families[FAMILY_CALLS];
    uint32_t location = 0;
    if (state->next_listed >= state->depth)
        return error_at(&decoder->cursor, "more calls are listed than are open");
    if (!read_function(decoder, &location))
        return false;
    struct event *event = block_emit(decoder, EVENT_OPEN_CALL);
    event->location = location;
    event->address = state->depth;
    event->size = state->next_listed++;
    event->origin = (uint32_t)state->uncounted;
    return true;
}

static bool decode_age(struct block_decoder *decoder)
{
    uint64_t steps;
    if (!cursor_read_varint(&decoder->cursor, &steps))
        return cut_short(decoder);
    block_emit(decoder, EVENT_CALL_AGE)->size =
        timebase_span(&run_image_of(decoder->image)->run->timebase, steps << CALL_STEP_SHIFT);
    return true;
}

static bool decode_long(struct block_decoder *decoder, uint8_t tag)
{
    switch (tag) {
    case TAG_CALL_EXIT:
        return read_steps(decoder) && block_emit(decoder, EVENT_EXIT);
    case TAG_CALL_ENTER:
        return read_steps(decoder) && decode_entry(decoder);
    case TAG_CALL_FAR_ENTER:
        return decode_with_stack_pointer(decoder, EVENT_ENTER, 0);
    case TAG_CALL_FAR_EXIT:
        return decode_with_stack_pointer(decoder, EVENT_EXIT, EXIT_AT_STACK_POINTER);
    case TAG_CALL_FAR_EXIT_INEXACT:
        return decode_with_stack_pointer(decoder, EVENT_EXIT, EXIT_NEAR_STACK_POINTER);
    case TAG_CALL_OPEN:
        return decode_open(decoder);
    case TAG_CALL_LISTED:
        return decode_listed(decoder);
    case TAG_CALL_AGE:
        return decode_age(decoder);
    default:
        return decode_leave(decoder, tag);
    }
}

static bool decode_event(struct block_decoder *decoder)
{
    do {
        if (decoder->next_step && call_run_decode(decoder))
            continue;
        uint8_t tag;
        if (!cursor_read(&decoder->cursor, &tag, sizeof tag))
            return cut_short(decoder);
        if (tag < TAG_CALL_SHORT_ENTER) {
            decoder->ticks += (uint64_t)(tag - TAG_CALL_SHORT_EXIT) << CALL_STEP_SHIFT;
            block_emit(decoder, EVENT_EXIT);
        } else if (tag < TAG_CALL_EXIT) {
            decoder->ticks += (uint64_t)(tag - TAG_CALL_SHORT_ENTER) << CALL_STEP_SHIFT;
            if (!decode_entry(decoder))
                return false;
        } else if (!decode_long(decoder, tag)) {
            return false;
        }
    } while (block_continues(decoder, TAG_CALL_FIRST, TAG_TIME - 1));
    return true;
}

static bool decode_program_event(struct block_decoder *decoder, enum event_kind kind, struct cursor *fields)
{
    uint64_t type = 0;
    struct cursor payload;
    if ((kind == EVENT_TYPED && !cursor_read_varint(fields, &type)) || !cursor_read_counted(fields, &payload))
        return error_at(fields, "a program's event is cut short");
    struct event *event = block_emit(decoder, kind);
    event->detail = (uint16_t)type;
    event->payload = payload.next;
    event->size = cursor_left(&payload);
    return true;
}

static bool decode_values(struct block_decoder *decoder, bool is_result, struct cursor *fields)
{
    uint64_t frame = 0;
    cursor_read_varint(fields, &frame);
    uint32_t location = stack_decoder_location(decoder->image->families[FAMILY_STACK], frame);
    if (!location)
        return error_at(fields, "a call's values refer to unknown function %" PRIu64, frame);
    struct raw_values values;
    if (!raw_values_read(&values, fields->next, cursor_left(fields)))
        return error_at(fields, "a call's values are cut short");
    struct event *event = block_emit(decoder, EVENT_VALUES);
    event->location = location;
    event->detail = is_result;
    event->payload = fields->next;
    event->size = cursor_left(fields);
    return true;
}

static bool decode_mark(struct block_decoder *decoder, struct cursor *fields)
{
    uint64_t ticks;
    struct cursor name;
    if (!cursor_read_varint(fields, &ticks) || !cursor_read_counted(fields, &name))
        return error_at(fields, "a mark is cut short");
    if (decoder->description)
        BLOCK_DESCRIBE(decoder, "mark \"%.*s\" at tick %" PRIu64, (int)cursor_left(&name), name.next, ticks);
    else
        image_add_mark(decoder->image, name.next, cursor_left(&name), ticks);
    return true;
}

static bool decode_matched_glob(struct block_decoder *decoder, struct cursor *fields)
{
    struct recording *recording = decoder->image->recording;
    const char *glob;
    if (!interned_read_string(&recording->interned, fields, &glob))
        return error_at(fields, "a glob is cut short");
    g_hash_table_add(recording->matched_globs, (void *)glob);
    BLOCK_DESCRIBE(decoder, "glob %s matched a function", glob);
    return true;
}

static bool decode_cut(struct block_decoder *decoder, struct cursor *fields)
{
    struct image_calls *state = decoder->image->families[FAMILY_CALLS];
    struct cut_function cut;
    if (!cursor_read_varint(fields, &cut.module) || !cursor_read_varint(fields, &cut.address))
        return error_at(fields, "a tail call's record is cut short");
    BLOCK_DESCRIBE(decoder, "a call ended at a tail call: module=%" PRIu64 " address=0x%" PRIx64, cut.module,
                   cut.address);
    if (!state->cut_functions)
        state->cut_functions = g_array_new(false, false, sizeof cut);
    g_array_append_val(state->cut_functions, cut);
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    if (decoder->channel == CHANNEL_EVENTS) {
        if (kind == EXTENDED_CALL_ARGUMENTS || kind == EXTENDED_CALL_RESULT)
            return decode_values(decoder, kind == EXTENDED_CALL_RESULT, fields);
        if (kind != EXTENDED_CALL_CUSTOM && kind != EXTENDED_CALL_TYPED)
            return true;
        return decode_program_event(decoder, kind == EXTENDED_CALL_TYPED ? EVENT_TYPED : EVENT_CUSTOM,
                                    fields);
    }
    if (kind == EXTENDED_CALL_GLOB_MATCHED)
        return decode_matched_glob(decoder, fields);
    if (kind == EXTENDED_CALL_CUT)
        return decode_cut(decoder, fields);
    if (kind == EXTENDED_CALL_USED) {
        struct image_calls *state = decoder->image->families[FAMILY_CALLS];
        state->has_calls = true;
        BLOCK_DESCRIBE(decoder, "this image has calls");
    }
    if (kind == EXTENDED_CALL_EVENTS_USED)
        BLOCK_DESCRIBE(decoder, "this image has events of the program's own");
    if (kind == EXTENDED_CALL_EVENTS_USED || kind == EXTENDED_CALL_MARK)
        decoder->image->recording->has_program_events = true;
    return kind != EXTENDED_CALL_MARK || decode_mark(decoder, fields);
}

static void defined(struct image *image)
{
    const struct image_calls *state = image->families[FAMILY_CALLS];
    if (state->has_calls)
        image->recording->contents |= CONTENT_CALLS;
    for (size_t index = 0; state->cut_functions && index < state->cut_functions->len; index++) {
        const struct cut_function *cut = &g_array_index(state->cut_functions, struct cut_function, index);
        const struct location entry = {.kind = LOCATION_NATIVE,
                                       .module =
                                           stack_decoder_module(image->families[FAMILY_STACK], cut->module),
                                       .address = cut->address};
        g_hash_table_add(image->recording->cut_functions,
                         GUINT_TO_POINTER(interned_add_location(&image->recording->interned, &entry)));
    }
}

static void close_image(struct image *image)
{
    struct image_calls *state = image->families[FAMILY_CALLS];
    g_clear_pointer(&state->cut_functions, g_array_unref);
}

const struct family calls_family = {
    .first_extended = EXTENDED_CALL,
    .end_extended = EXTENDED_COVERAGE,
    .image_state_size = sizeof(struct image_calls),
    .block_state_size = sizeof(struct block_calls),
    .decode_event = decode_event,
    .decode_extended = decode_extended,
    .defined = defined,
    .close = close_image,
};
