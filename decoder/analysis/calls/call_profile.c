#include "decoder/analysis/calls/call_profile.h"

static void clear_thread(gpointer thread)
{
    g_array_unref(((struct call_thread *)thread)->open_calls);
}

struct call_profile *call_profile_new(struct recording *recording, struct symbols *symbols)
{
    struct call_profile *profile = g_new(struct call_profile, 1);
    *profile = (struct call_profile){
        .recording = recording,
        .symbols = symbols,
        .functions = g_array_new(false, false, sizeof(struct call_function)),
        .nodes = g_array_new(false, false, sizeof(struct call_node)),
        .edges = g_array_new(false, false, sizeof(struct call_edge)),
        .threads = g_array_new(false, false, sizeof(struct call_thread)),
        .aborted = g_array_new(false, false, sizeof(struct aborted_call)),
        .unmeasured = g_array_new(false, false, sizeof(struct unmeasured_callee)),
        .has_allocations = recording->contents & CONTENT_HEAP,
    };
    g_array_set_clear_func(profile->threads, clear_thread);
    return profile;
}

void call_profile_free(struct call_profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->functions);
    g_array_unref(profile->nodes);
    g_array_unref(profile->edges);
    g_array_unref(profile->threads);
    g_array_unref(profile->aborted);
    g_array_unref(profile->unmeasured);
    g_free(profile);
}

void call_figures_add(struct call_figures *sum, const struct call_figures *part)
{
    sum->calls += part->calls;
    sum->short_calls += part->short_calls;
    sum->aborted += part->aborted;
    sum->total_ns += part->total_ns;
    sum->self_ns += part->self_ns;
    sum->allocations += part->allocations;
    sum->bytes += part->bytes;
}
