#include "decoder/report/combined/top_report.h"

#include "decoder/base/terminal.h"
#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/combined/overview_report.h"
#include "decoder/report/heap/heap_chart.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/heap/heap_text.h"
#include "decoder/report/running_report.h"

enum { CHART_HEIGHT = 4, FIRST_RATE_NS = 1000 * 1000 * 1000 };

struct rates {
    double allocations, bytes;
};

/* The totals about a second before the end. */
static struct top_mark recent_mark(const struct heap_profile *profile)
{
    const struct heap_timeline *timeline = &profile->timeline;
    struct top_mark mark = {profile->end_time, profile->totals.allocations, profile->totals.bytes};
    for (uint32_t slice = timeline->slice_count;
         slice-- > 0 && profile->end_time - mark.time < FIRST_RATE_NS;) {
        mark.time = heap_timeline_end_of(timeline, slice) - timeline->slice_ns;
        mark.allocations -= timeline->slices[slice].allocations;
        mark.bytes -= timeline->slices[slice].bytes;
    }
    return mark;
}

static struct rates take_rates(const struct heap_profile *profile, struct top_mark *mark)
{
    struct top_mark now = {profile->end_time, profile->totals.allocations, profile->totals.bytes};
    /* A reset, or a restart in the same directory, sets the totals back. */
    bool can_compare = mark->time > 0 && mark->time <= now.time && mark->allocations <= now.allocations;
    struct top_mark before = can_compare ? *mark : recent_mark(profile);
    *mark = now;
    double seconds = (double)MAX(now.time - before.time, 1) / 1e9;
    return (struct rates){(now.allocations - before.allocations) / seconds,
                          (now.bytes - before.bytes) / seconds};
}

void top_print(const struct heap_rows *rows, size_t limit, struct top_mark *mark)
{
    const struct heap_profile *profile = rows->profile;
    struct rates rates = take_rates(profile, mark);
    overview_print_run(profile->recording);
    running_print(profile->running, RUNNING_ROWS);
    double live = profile->running ? profile->running->live_bytes
                                   : profile->timeline.slices[profile->timeline.slice_count - 1].live_bytes;
    terminal_print(STYLE_HEADING, "%s %s", profile->sample_interval ? "Estimated live" : "Live",
                   units_size(live).text);
    terminal_print(STYLE_PLAIN, ", peak %s", units_size(profile->totals.peak_bytes).text);
    if (profile->last_reading.resident_bytes > 0 && !profile->running &&
        profile->recording->processes->len == 1)
        terminal_print(STYLE_PLAIN, ", resident %s", units_size(profile->last_reading.resident_bytes).text);
    terminal_newline();
    terminal_line(STYLE_PLAIN, "%s allocations/s, %s/s", units_count(rates.allocations).text,
                  units_size(rates.bytes).text);
    heap_print_chart(profile, CHART_HEIGHT);
    terminal_newline();
    heap_print_rows(rows, limit);
    caveats_print(&profile->recording->problems);
}

void top_print_json(const struct heap_rows *rows, size_t limit, struct top_mark *mark)
{
    struct rates rates = take_rates(rows->profile, mark);
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    json_unsigned(&json, "time_ns", mark->time);
    json_double(&json, "allocations_per_second", rates.allocations);
    json_double(&json, "bytes_per_second", rates.bytes);
    json_unsigned(&json, "blocks_read", rows->profile->recording->blocks_read);
    heap_json_totals(&json, rows);
    running_json(&json, rows->profile->running);
    heap_json_rows(&json, rows, limit);
    caveats_json(&json, &rows->profile->recording->problems);
    json_end_object(&json);
}
