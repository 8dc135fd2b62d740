#include "decoder/read/scripts/jit_frames.h"

#include "decoder/read/scripts/image_scripts.h"
#include "decoder/read/scripts/jit_sources.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/run.h"

enum {
    /* An event's time may be that of the kernel's latest tick. */
    EVENT_LAG_NS = 11000000,
    /* Events and code are timed by different clocks, which may drift apart by one part in this many. */
    DRIFT_PARTS = 10000,
    /* One answer serves all events within a slice of time. */
    SLICE_SHIFT = 22,
};

struct renamed_stack {
    uint64_t slice; /* STEADY if the stack has no reused address */
    uint32_t stack;
};

#define STEADY UINT64_MAX

struct jit_frames {
    struct image *image;
    struct jit_code code;
    struct number_map reused;  /* the addresses that held several things */
    struct number_map indexes; /* stack -> 1 + index into `renamed` */
    GArray *renamed;           /* struct renamed_stack */
    GArray *pending;           /* uint32_t: stacks on the way to a known one */
};

static struct jit_frames *load(struct image *image)
{
    struct jit_frames *frames = g_new0(struct jit_frames, 1);
    frames->image = image;
    frames->renamed = g_array_new(false, false, sizeof(struct renamed_stack));
    frames->pending = g_array_new(false, false, sizeof(uint32_t));
    jit_code_init(&frames->code);
    jit_sources_read(image, &frames->code);
    return frames;
}

static void name_frame(void *context, struct location *location)
{
    struct image *image = context;
    struct image_scripts *scripts = image_scripts(image);
    if (!scripts->jit_frames)
        scripts->jit_frames = load(image);
    struct jit_frames *frames = scripts->jit_frames;
    /* A ring's summaries have no one time, and its events must agree with them. */
    if (jit_code_name(&frames->code, (struct jit_period){0, UINT64_MAX}, location) == JIT_AMBIGUOUS &&
        !image->identity.max_size)
        number_map_put(&frames->reused, location->address, 1);
}

void jit_frames_open(struct image *image)
{
    struct stack_decoder *stacks = image->families[FAMILY_STACK];
    stacks->namer = name_frame;
    stacks->namer_context = image;
}

void jit_frames_close(struct image *image)
{
    struct jit_frames *frames = g_steal_pointer(&image_scripts(image)->jit_frames);
    if (!frames)
        return;
    jit_code_deinit(&frames->code);
    number_map_deinit(&frames->reused);
    number_map_deinit(&frames->indexes);
    g_array_unref(frames->renamed);
    g_array_unref(frames->pending);
    g_free(frames);
}

static struct jit_period period_of(const struct image *image, uint64_t slice)
{
    uint64_t time = slice << SLICE_SHIFT, drift = time / DRIFT_PARTS;
    uint64_t from =
        image->identity.start.monotonic_ns + time - image_time(image, image->identity.start.ticks);
    return (struct jit_period){from - drift, from + (1 << SLICE_SHIFT) + EVENT_LAG_NS + drift};
}

static struct renamed_stack *kept_for(const struct jit_frames *frames, uint32_t stack)
{
    uint32_t index = number_map_get(&frames->indexes, stack);
    return index ? &g_array_index(frames->renamed, struct renamed_stack, index - 1) : NULL;
}

static struct renamed_stack rename_top(struct jit_frames *frames, uint32_t stack, struct renamed_stack parent,
                                       uint64_t slice)
{
    struct interned *interned = &frames->image->recording->interned;
    uint32_t number = interned_stack(interned, stack).location;
    struct location location = *interned_location(interned, number);
    struct renamed_stack result = {parent.slice, stack};
    if (!location.module && !location.function && number_map_get(&frames->reused, location.address)) {
        jit_code_name(&frames->code, period_of(frames->image, slice), &location);
        number = interned_add_location(interned, &location);
        result.slice = slice;
    }
    if (result.slice != STEADY)
        result.stack = interned_add_stack(interned, parent.stack, number);
    struct renamed_stack *kept = kept_for(frames, stack);
    if (kept) {
        *kept = result;
    } else {
        g_array_append_val(frames->renamed, result);
        number_map_put(&frames->indexes, stack, frames->renamed->len);
    }
    return result;
}

static uint32_t rename_stack(struct jit_frames *frames, uint32_t stack, uint64_t slice)
{
    struct renamed_stack result = {STEADY, 0};
    g_array_set_size(frames->pending, 0);
    for (; stack; stack = interned_stack(&frames->image->recording->interned, stack).parent) {
        const struct renamed_stack *kept = kept_for(frames, stack);
        if (kept && (kept->slice == STEADY || kept->slice == slice)) {
            result = *kept;
            break;
        }
        g_array_append_val(frames->pending, stack);
    }
    for (unsigned i = frames->pending->len; i-- > 0;)
        result = rename_top(frames, g_array_index(frames->pending, uint32_t, i), result, slice);
    return result.stack;
}

void jit_frames_rename(struct image *image, struct event *events, size_t count)
{
    struct jit_frames *frames = image_scripts(image)->jit_frames;
    if (!frames || frames->reused.count == 0)
        return;
    for (struct event *event = events; event < events + count; event++)
        if (event->kind == EVENT_ALLOCATION || event->kind == EVENT_FREE || event->kind == EVENT_MAP ||
            event->kind == EVENT_UNMAP)
            event->stack = rename_stack(frames, event->stack, event->time >> SLICE_SHIFT);
}
