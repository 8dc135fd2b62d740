#include "decoder/read/calls/call_run.h"

#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/run.h"
#include "recorder/format/call_records.h"

enum { LONGEST_RECORD = 4 }; /* a tag, and a frame below 2^21 */

/* Gives what timebase_time would, without its wide product for each step. */
struct run_clock {
    uint64_t base_ns;
    uint64_t since, per_step; /* nanoseconds, shifted left as the timebase's rate is */
};

/* The size of the varint at `bytes`; 0 if that is more than three. */
static inline size_t read_frame(const uint8_t *bytes, uint64_t *frame)
{
    *frame = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    *frame = (*frame & 0x7f) | (uint64_t)bytes[1] << 7;
    if (G_LIKELY(bytes[1] < 0x80))
        return 2;
    *frame = (*frame & 0x3fff) | (uint64_t)bytes[2] << 14;
    return bytes[2] < 0x80 ? 3 : 0;
}

/* Decodes short entries and exits up to `end`. There must be LONGEST_RECORD bytes at `*position` for each.
 * Out of line, so that all it needs fits the registers. */
static __attribute__((noinline)) struct call_step *
decode_steps(const uint8_t **position, const struct id_table *locations, struct run_clock *clock,
             struct call_step *step, const struct call_step *end)
{
    const uint8_t *next = *position;
    const uint32_t *dense = locations->dense;
    const uint64_t dense_count = locations->dense_count, per_step = clock->per_step, base_ns = clock->base_ns;
    uint64_t since = clock->since;
    for (int64_t depth = 0; step < end; step++) {
        uint64_t steps = next[0] - (uint64_t)TAG_CALL_SHORT_EXIT;
        if (steps < CALL_SHORT_STEPS) {
            if (G_UNLIKELY(--depth < 0))
                break;
            step->location = 0;
            next++;
        } else {
            steps -= CALL_SHORT_STEPS;
            uint64_t frame;
            size_t size = read_frame(next + 1, &frame);
            if (G_UNLIKELY(steps >= CALL_SHORT_STEPS || !size || frame >= dense_count || !dense[frame]))
                break;
            step->location = dense[frame];
            next += 1 + size;
            depth++;
        }
        since += steps * per_step;
        step->time = base_ns + (since >> TIMEBASE_SHIFT);
    }
    *position = next;
    clock->since = since;
    return step;
}

static bool is_short_entry(uint8_t tag)
{
    return tag >= TAG_CALL_SHORT_ENTER && tag < TAG_CALL_EXIT;
}

bool call_run_decode(struct block_decoder *decoder)
{
    const struct run_image *image = run_image_of(decoder->image);
    const struct timebase *timebase = &image->run->timebase;
    const struct stack_decoder *stacks = decoder->image->families[FAMILY_STACK];
    struct call_step *first = decoder->next_step;
    size_t most = MIN((size_t)(decoder->steps_end - first), cursor_left(&decoder->cursor) / LONGEST_RECORD);
    if (most == 0 || !is_short_entry(*decoder->cursor.next) || !timebase->rate)
        return false;

    /* The run must not pass the cut, nor overflow its clock. */
    uint64_t ticks = decoder->ticks, per_step = timebase->rate << CALL_STEP_SHIFT;
    most = MIN(most, INT64_MAX / (CALL_SHORT_STEPS * per_step));
    uint64_t latest = ticks + (most * CALL_SHORT_STEPS << CALL_STEP_SHIFT);
    if (ticks < timebase->start.ticks || latest < ticks || latest > image->cut_ticks ||
        timebase_time(timebase, latest) == TIME_LIMIT_NS)
        return false;
    uint64_t fraction = (ticks - timebase->start.ticks) * timebase->rate % (UINT64_C(1) << TIMEBASE_SHIFT);
    struct run_clock clock = {timebase_time(timebase, ticks), fraction, per_step};
    uint64_t first_steps = *decoder->cursor.next - TAG_CALL_SHORT_ENTER;
    decoder->next_step = decode_steps(&decoder->cursor.next, &stacks->locations, &clock, first, first + most);
    if (decoder->next_step == first)
        return false;

    struct event *run = block_emit(decoder, EVENT_CALL_RUN);
    run->time += first_steps << CALL_STEP_SHIFT;
    run->steps = first;
    run->size = (size_t)(decoder->next_step - first);
    decoder->ticks += (clock.since - fraction) / per_step << CALL_STEP_SHIFT;
    if (decoder->next_step == decoder->steps_end)
        decoder->limit = decoder->next;
    return true;
}
