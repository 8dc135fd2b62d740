#include "decoder/read/scripts/traces.h"

#include "decoder/base/compare.h"
#include "decoder/read/reader.h"
#include "decoder/read/scripts/script_collection.h"

static int compare_times(const void *first, const void *second)
{
    const struct trace_event *a = first, *b = second;
    return COMPARE(a->time, b->time);
}

GArray *traces_read(struct recording *recording)
{
    GArray *events = g_array_new(false, false, sizeof(struct trace_event));
    recording_collect(recording, KIND_ROW_SCRIPTS, &(struct script_collection){.traces = events});
    g_array_sort(events, compare_times);
    return events;
}
