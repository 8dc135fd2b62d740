/* Trace Event JSON, for Perfetto and chrome://tracing. Its times are in microseconds. */
#include "decoder/read/inspector.h"
#include "decoder/report/calls/calls_replay.h"
#include "decoder/report/caveats.h"
#include "decoder/report/export/exports.h"

struct timeline {
    struct json json;
    const struct recording *recording;
    struct symbols *symbols;
    const struct call_window *window;
    uint64_t flows;
};

struct track {
    uint32_t pid, tid;
};

static struct track track_of_process(const struct recording *recording, uint32_t process)
{
    uint32_t pid = process < recording->processes->len ? recording_process(recording, process)->pid : 0;
    return (struct track){pid, pid};
}

static struct track track_of_thread(const struct recording *recording, uint32_t index)
{
    const struct thread *thread = recording_thread(recording, index);
    return (struct track){recording_process(recording, thread->process)->pid, thread->tid};
}

static void begin_event(struct json *json, const char *phase, struct track track, uint64_t time)
{
    json_begin_object(json, NULL);
    json_string(json, "ph", phase);
    json_unsigned(json, "pid", track.pid);
    json_unsigned(json, "tid", track.tid);
    json_double(json, "ts", (double)time / 1000);
}

static void write_name(struct json *json, const char *what, struct track track, const char *name)
{
    begin_event(json, "M", track, 0);
    json_string(json, "name", what);
    json_begin_object(json, "args");
    json_string(json, "name", name);
    json_end_object(json);
    json_end_object(json);
}

static void write_names(struct timeline *timeline)
{
    const struct recording *recording = timeline->recording;
    for (uint32_t process = 0; process < recording->processes->len; process++)
        write_name(&timeline->json, "process_name", track_of_process(recording, process),
                   recording_process(recording, process)->command);
    for (uint32_t thread = 0; thread < recording->threads->len; thread++) {
        const char *name = recording_thread(recording, thread)->name;
        if (name && (!timeline->window->threads || timeline->window->threads[thread]))
            write_name(&timeline->json, "thread_name", track_of_thread(recording, thread), name);
    }
}

static void write_begin(struct timeline *timeline, const struct replay_step *step)
{
    struct json *json = &timeline->json;
    uint64_t start = call_window_clip(timeline->window, step->start);
    bool is_continued = step->is_continued || start > step->start;
    begin_event(json, "B", track_of_thread(timeline->recording, step->thread), start);
    json_string(json, "cat", is_continued ? "continued" : "call");
    json_string(json, "name", step->function->function);
    if (step->argument_count > 0) {
        json_begin_object(json, "args");
        calls_json_arguments(json, step);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_flow_end(struct timeline *timeline, const char *phase, struct track track, uint64_t time)
{
    begin_event(&timeline->json, phase, track, time);
    json_string(&timeline->json, "cat", "lock");
    json_string(&timeline->json, "name", "unlock");
    json_string(&timeline->json, "bp", "e");
    json_unsigned(&timeline->json, "id", timeline->flows);
    json_end_object(&timeline->json);
}

/* An arrow from the call in which a lock was released to the one that waited for it. */
static void write_handover(struct timeline *timeline, const struct replay_step *step)
{
    const struct call_wait *wait = step->wait;
    if (!wait || !wait->holder.until || wait->is_unfinished || timeline->window->threads ||
        !call_window_holds(timeline->window, wait->holder.until) ||
        !call_window_holds(timeline->window, wait->end))
        return;
    struct track waiter = track_of_thread(timeline->recording, step->thread);
    timeline->flows++;
    write_flow_end(timeline, "s", (struct track){waiter.pid, wait->holder.tid}, wait->holder.until);
    write_flow_end(timeline, "f", waiter, wait->end);
}

static void write_end(struct timeline *timeline, const struct replay_step *step)
{
    struct json *json = &timeline->json;
    write_handover(timeline, step);
    begin_event(json, "E", track_of_thread(timeline->recording, step->thread),
                call_window_clip(timeline->window, step->start + step->duration_ns));
    /* speedscope closes a call by its name. */
    json_string(json, "name", step->function->function);
    /* Viewers add these to the beginning's. */
    if (step->ending != CALL_RETURNED || step->values || step->wait) {
        json_begin_object(json, "args");
        if (step->ending != CALL_RETURNED)
            json_string(json, "ended", call_ending_name(step->ending));
        calls_json_outcome(json, step, timeline->symbols);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_instant(struct timeline *timeline, const struct replay_step *step)
{
    struct json *json = &timeline->json;
    const struct event *event = step->event;
    bool is_mark = step->thread == NO_THREAD;
    begin_event(json, "i",
                is_mark ? track_of_process(timeline->recording, event->process)
                        : track_of_thread(timeline->recording, step->thread),
                event->time);
    json_string(json, "s", is_mark ? "p" : "t");
    json_string(json, "cat", is_mark ? "mark" : "event");
    if (!is_mark) {
        json_string(json, "name", event->kind == EVENT_TYPED ? "typed event" : "event");
        json_begin_object(json, "args");
    }
    calls_json_event(json, event);
    if (!is_mark)
        json_end_object(json);
    json_end_object(json);
}

static void write_step(void *timeline, const struct replay_step *step)
{
    if (step->kind == REPLAY_EVENT)
        write_instant(timeline, step);
    if (step->kind == REPLAY_OPEN || step->kind == REPLAY_WHOLE)
        write_begin(timeline, step);
    if (step->kind == REPLAY_CLOSE || step->kind == REPLAY_WHOLE)
        write_end(timeline, step);
}

static void write_counter(struct timeline *timeline, const char *name, uint64_t time, double bytes)
{
    begin_event(&timeline->json, "C", track_of_process(timeline->recording, 0), time);
    json_string(&timeline->json, "name", name);
    json_begin_object(&timeline->json, "args");
    json_double(&timeline->json, "bytes", round(bytes));
    json_end_object(&timeline->json);
    json_end_object(&timeline->json);
}

/* Of all processes together, on the first one's track. */
static void write_counters(struct timeline *timeline, const struct heap_profile *heap)
{
    const char *live = heap->is_mappings ? "mapped" : "live heap";
    bool has_peak = false;
    for (uint32_t index = 0; index < heap->timeline.slice_count; index++) {
        const struct heap_slice *slice = &heap->timeline.slices[index];
        uint64_t time = MIN(heap_timeline_end_of(&heap->timeline, index), heap->end_time);
        if (!has_peak && heap->peak_time <= time) {
            write_counter(timeline, live, heap->peak_time, heap->totals.peak_bytes);
            has_peak = true;
        }
        write_counter(timeline, live, time, slice->live_bytes);
        if (slice->resident_bytes > 0)
            write_counter(timeline, "resident", time, slice->resident_bytes);
        if (!heap->is_mappings && (timeline->recording->contents & CONTENT_MAPPINGS))
            write_counter(timeline, "mapped", time, slice->mapped_bytes);
    }
}

void export_perfetto(FILE *out, struct recording *recording, struct symbols *symbols,
                     const struct replay_options *options, const struct heap_profile *heap)
{
    struct timeline timeline = {json_to(out), recording, symbols, &options->window, 0};
    json_begin_object(&timeline.json, NULL);
    json_string(&timeline.json, "displayTimeUnit", "ns");
    json_begin_array(&timeline.json, "traceEvents");
    write_names(&timeline);
    call_replay(recording, symbols, options, write_step, &timeline);
    if (heap)
        write_counters(&timeline, heap);
    json_end_array(&timeline.json);
    json_begin_object(&timeline.json, "otherData");
    caveats_json(&timeline.json, &recording->problems);
    json_end_object(&timeline.json);
    json_end_object(&timeline.json);
}
