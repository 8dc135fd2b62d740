#include "decoder/read/traces.h"

#include "decoder/read/native/run.h"
#include "decoder/read/native/script_decode.h"
#include "decoder/read/script/abort_reasons.h"
#include "recorder/base/varint.h"

static struct trace_position place_of(const struct image *image, uint64_t function_id, uint64_t line)
{
    const struct stored_function *function = image_script_function(image, function_id);
    return (struct trace_position){function->name, function->file, (uint32_t)line};
}

static struct trace_event event_of(const struct image *image, const struct stored_trace *trace)
{
    struct trace_event event = {
        .time = image_time(image, trace->ticks),
        .process = image->process,
        .ending = trace->outcome == TRACE_FINISHED  ? TRACE_ENDED_COMPILED
                  : trace->outcome == TRACE_ABORTED ? TRACE_ENDED_ABORTED
                                                    : TRACE_ENDED_FLUSH,
        .number = (uint32_t)trace->number,
        .parent = (uint32_t)trace->parent,
        .exit = (int32_t)zigzag_decode(trace->exit),
        .start = place_of(image, trace->function, trace->line),
    };
    if (event.ending == TRACE_ENDED_ABORTED) {
        g_autofree char *reason =
            abort_reason_text(trace->abort_code, trace->abort_number, trace->abort_text ?: "");
        event.abort = place_of(image, trace->abort_function, trace->abort_line);
        event.abort_reason = places_add_string(&image->recording->places, reason, strlen(reason));
    }
    return event;
}

static int compare_times(const void *first, const void *second)
{
    const struct trace_event *a = first, *b = second;
    return (a->time > b->time) - (a->time < b->time);
}

GArray *traces_read(struct recording *recording)
{
    GArray *events = g_array_new(false, false, sizeof(struct trace_event));
    g_autoptr(GPtrArray) images = recording_images(recording);
    for (unsigned i = 0; i < images->len; i++) {
        const struct image *image = images->pdata[i];
        const GArray *traces = image_scripts(image)->traces;
        const struct run_image *own = run_image_of(image);
        uint64_t counted_from =
            own->state.reset_us ? own->process.start_time + own->state.reset_us * 1000 : 0;
        for (unsigned j = 0; traces && j < traces->len; j++) {
            const struct stored_trace *trace = &g_array_index(traces, struct stored_trace, j);
            struct trace_event event = event_of(image, trace);
            if (trace->outcome <= TRACE_FLUSHED && event.time >= counted_from)
                g_array_append_val(events, event);
        }
    }
    g_array_sort(events, compare_times);
    return events;
}
