#include "decoder/report/heap/heap_json.h"

#include "decoder/report/heap/resident_report.h"

static void json_figure(struct json *json, const char *key, double value)
{
    json_unsigned(json, key,
                  value < 0x1p64 ? (uint64_t)(MAX(value, 0) + (value < 0x1p52 ? 0.5 : 0)) : UINT64_MAX);
}

void heap_json_reach(struct json *json, const struct heap_cost *cost)
{
    json_figure(json, "lost_bytes", cost->lost_bytes);
    json_figure(json, "lost_blocks", cost->lost_blocks);
    json_figure(json, "indirect_bytes", cost->indirect_bytes);
    json_figure(json, "indirect_blocks", cost->indirect_blocks);
    json_figure(json, "held_bytes", cost->held_bytes);
    json_figure(json, "held_blocks", cost->held_blocks);
    json_figure(json, "cycle_blocks", cost->cycle_blocks);
    json_figure(json, "suppressed_lost_bytes", cost->suppressed_lost_bytes);
}

void heap_json_scans(struct json *json, const struct heap_reach *reach)
{
    json_begin_object(json, "scans");
    json_unsigned(json, "at_exit", reach->exit_scans);
    json_unsigned(json, "running", reach->live_scans);
    json_unsigned(json, "missing", reach->unscanned);
    json_bool(json, "lower_bound", reach->is_lower_bound);
    json_unsigned_or_null(json, "longest_pause_ns", reach->longest_pause_ns);
    json_end_object(json);
}

void heap_json_cost(struct json *json, const struct heap_profile *profile, const struct heap_cost *cost)
{
    json_figure(json, "allocations", cost->allocations);
    json_figure(json, "reallocations", cost->reallocations);
    json_figure(json, "bytes", cost->bytes);
    json_figure(json, "live_bytes", cost->live_bytes);
    json_figure(json, "live_blocks", cost->live_blocks);
    json_figure(json, "peak_bytes", cost->peak_bytes);
    if (heap_profile_has_temporaries(profile))
        json_figure(json, "temporary", cost->temporary);
    else
        json_null(json, "temporary");
    json_figure(json, "leaked_bytes", heap_cost_leaked(cost));
    json_figure(json, "runtime_bytes", cost->runtime_bytes);
    json_figure(json, "handed_over_bytes", cost->handed_over_bytes);
    json_figure(json, "running_bytes", cost->running_bytes);
    json_figure(json, "suppressed_bytes", cost->suppressed_bytes);
    if (heap_profile_is_scanned(profile))
        heap_json_reach(json, cost);
    if (!profile->sample_interval)
        return;
    json_begin_object(json, "margins");
    json_figure(json, "allocations", heap_margin(cost->allocations_variance));
    json_figure(json, "bytes", heap_margin(cost->bytes_variance));
    json_figure(json, "live_bytes", heap_margin(cost->live_bytes_variance));
    json_figure(json, "peak_bytes", heap_peak_margin(profile, cost->peak_bytes));
    json_end_object(json);
}

static void json_growth(struct json *json, const struct heap_profile *profile, struct heap_growth growth)
{
    json_double(json, "growth", growth.per_second);
    json_figure(json, "growth_bytes", growth.bytes);
    if (growth.bytes > 0 && profile->recording->has_times)
        json_unsigned(json, "growth_since_ns", growth.since);
    else
        json_null(json, "growth_since_ns");
}

static void json_reading(struct json *json, const char *key, const struct heap_reading *reading)
{
    json_begin_object(json, key);
    json_unsigned(json, "time_ns", reading->time);
    json_figure(json, "resident_bytes", reading->resident_bytes);
    json_figure(json, "live_bytes", reading->live_bytes);
    json_figure(json, "mapped_bytes", reading->mapped_bytes);
    json_end_object(json);
}

void heap_json_totals(struct json *json, const struct heap_rows *rows)
{
    const struct heap_profile *profile = rows->profile;
    json_begin_object(json, "totals");
    heap_json_cost(json, profile, &profile->totals);
    json_growth(json, profile, heap_rows_growth(rows));
    if (profile->recording->has_times && !profile->peak_was_dropped)
        json_unsigned(json, "peak_time_ns", profile->peak_time);
    else
        json_null(json, "peak_time_ns");
    json_end_object(json);

    if (profile->reach)
        heap_json_scans(json, profile->reach);
    json_bool(json, "mappings", profile->is_mappings);
    json_bool(json, "estimated", profile->sample_interval > 0);
    json_unsigned_or_null(json, "sample_interval", profile->sample_interval);
    if (profile->sample_interval)
        json_unsigned(json, "sampled_from_ns", profile->sampled_from);
    else
        json_null(json, "sampled_from_ns");
    json_unsigned_or_null(json, "events_from_ns", profile->events_from);
    if (profile->last_reading.resident_bytes > 0) {
        json_begin_object(json, "resident");
        json_reading(json, "highest", &profile->highest_reading);
        json_reading(json, "last", &profile->last_reading);
        json_end_object(json);
    }
}

static void json_frame(struct json *json, const struct frame *frame)
{
    json_begin_object(json, NULL);
    frame_json(json, frame);
    json_end_object(json);
}

static void json_row_frames(struct json *json, const struct heap_rows *rows, const struct heap_row *row)
{
    json_begin_array(json, "frames");
    if (row->frame) {
        struct frame frame = heap_row_position(rows, row);
        json_frame(json, &frame);
    } else if (rows->grouping == HEAP_BY_STACK) {
        struct frame_walk walk = {heap_profile_site(rows->profile, row->sites[0])->stack, 0};
        for (; walk.stack; walk = frame_walk_next(rows->profile, walk))
            json_frame(json, frame_walk_frame(rows->profile, walk));
    }
    json_end_array(json);
}

static void json_owner(struct json *json, const struct heap_rows *rows, uint32_t owner)
{
    const struct recording *recording = rows->profile->recording;
    if (rows->grouping == HEAP_BY_THREAD) {
        const struct thread *thread = owner == NO_OWNER ? NULL : recording_thread(recording, owner);
        json_unsigned_or_null(json, "pid", thread ? recording_process(recording, thread->process)->pid : 0);
        json_unsigned_or_null(json, "tid", thread ? thread->tid : 0);
        json_string(json, "name", thread ? thread->name : NULL);
    } else if (rows->grouping == HEAP_BY_PROCESS) {
        json_unsigned(json, "pid", recording_process(recording, owner)->pid);
        json_string(json, "command", recording_process(recording, owner)->command);
    }
}

void heap_json_row_name(struct json *json, const struct heap_rows *rows, const struct heap_row *row)
{
    json_row_frames(json, rows, row);
    json_owner(json, rows, row->owner);
}

static void json_folded(struct json *json, const struct heap_folding *folding)
{
    static const char *const reasons[] = {[FOLD_ASKED] = "asked",
                                          [FOLD_EVIDENCE] = "evidence",
                                          [FOLD_STANDARD] = "standard",
                                          [FOLD_LIBRARY] = "library"};
    json_begin_array(json, "folded");
    for (guint index = 0; folding && index < folding->wrappers->len; index++) {
        const struct heap_wrapper *wrapper = &g_array_index(folding->wrappers, struct heap_wrapper, index);
        json_begin_object(json, NULL);
        json_string(json, "function", wrapper->function);
        json_string(json, "reason", reasons[wrapper->reason]);
        json_figure(json, "allocations", wrapper->allocations);
        json_end_object(json);
    }
    json_end_array(json);
}

void heap_json_rows(struct json *json, const struct heap_rows *rows, size_t limit)
{
    size_t count = heap_rows_prepare(rows, limit);
    json_begin_array(json, "rows");
    for (const struct heap_row *row = rows->items; row < rows->items + count; row++) {
        json_begin_object(json, NULL);
        heap_json_row_name(json, rows, row);
        heap_json_cost(json, rows->profile, &row->cost);
        json_growth(json, rows->profile, row->growth);
        /* Every word of --sort is a field. */
        json_figure(json, "peak", row->cost.peak_bytes);
        json_figure(json, "live", row->cost.live_bytes);
        json_bool(json, "pool", heap_row_is_pool(rows, row));
        json_end_object(json);
    }
    json_end_array(json);
    json_folded(json, rows->folding);
}

static void json_histogram(struct json *json, const char *key, const char *bound,
                           const struct heap_bucket *buckets)
{
    json_begin_array(json, key);
    for (unsigned index = 0; index < HEAP_BUCKET_COUNT; index++) {
        if (buckets[index].count == 0)
            continue;
        json_begin_object(json, NULL);
        json_unsigned(json, bound, index < 64 ? UINT64_C(1) << index : UINT64_MAX);
        json_figure(json, "allocations", buckets[index].count);
        json_figure(json, "bytes", buckets[index].bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

void heap_json_histograms(struct json *json, const struct heap_profile *profile)
{
    json_histogram(json, "sizes", "up_to_bytes", profile->sizes);
    if (profile->recording->has_times)
        json_histogram(json, "lifetimes", "up_to_ns", profile->lifetimes);
}

void heap_json_timeline(struct json *json, const struct heap_profile *profile)
{
    const struct heap_timeline *timeline = &profile->timeline;
    json_begin_array(json, "timeline");
    for (uint32_t index = 0; index < timeline->slice_count; index++) {
        const struct heap_slice *slice = &timeline->slices[index];
        json_begin_object(json, NULL);
        json_unsigned(json, "time_ns", MIN(heap_timeline_end_of(timeline, index), profile->end_time));
        json_figure(json, "allocations", slice->allocations);
        json_figure(json, "bytes", slice->bytes);
        json_figure(json, "live_bytes", slice->live_bytes);
        json_figure(json, "peak_bytes", slice->highest_bytes);
        json_figure(json, "mapped_bytes", slice->mapped_bytes);
        json_figure(json, "resident_bytes", slice->resident_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

void heap_json_tree(struct json *json, const struct heap_tree *tree)
{
    json_begin_array(json, "tree");
    for (guint index = 0; index < tree->branches->len; index++) {
        const struct heap_branch *branch = &g_array_index(tree->branches, struct heap_branch, index);
        json_begin_object(json, NULL);
        json_unsigned(json, "depth", branch->depth);
        frame_json(json, branch->frame);
        json_figure(json, "weight", branch->weight);
        json_end_object(json);
    }
    json_end_array(json);
}

void heap_json_finding(struct json *json, const struct finding *finding, frame_writer *write_frame,
                       void *context)
{
    json_string(json, "kind", finding->name);
    json_bool(json, "warning", finding->is_warning);
    json_string(json, "text", finding->text);
    json_begin_array(json, "frames");
    for (size_t frame = 0; frame < finding->frame_count; frame++)
        write_frame(context, finding->frames[frame]);
    json_end_array(json);
}

static void write_whole_frame(void *json, const struct frame *frame)
{
    json_frame(json, frame);
}

void heap_json_breakdown(struct json *json, const struct heap_rows *rows, size_t limit)
{
    resident_json_breakdown(json, rows->profile, rows->folding, limit, write_whole_frame, json);
}

void heap_json_findings(struct json *json, const GArray *findings)
{
    for (guint index = 0; index < findings->len; index++) {
        json_begin_object(json, NULL);
        heap_json_finding(json, &g_array_index(findings, struct finding, index), write_whole_frame, json);
        json_end_object(json);
    }
}
