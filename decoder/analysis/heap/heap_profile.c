#include "decoder/analysis/heap/heap_profile.h"

#include <math.h>

void heap_cost_add(struct heap_cost *sum, const struct heap_cost *part)
{
    sum->allocations += part->allocations;
    sum->reallocations += part->reallocations;
    sum->bytes += part->bytes;
    sum->reallocated_bytes += part->reallocated_bytes;
    sum->temporary += part->temporary;
    sum->peak_bytes += part->peak_bytes;
    sum->live_blocks += part->live_blocks;
    sum->live_bytes += part->live_bytes;
    sum->runtime_bytes += part->runtime_bytes;
    sum->handed_over_bytes += part->handed_over_bytes;
    sum->at_exit_bytes += part->at_exit_bytes;
    sum->running_bytes += part->running_bytes;
    sum->suppressed_bytes += part->suppressed_bytes;
    sum->lost_bytes += part->lost_bytes;
    sum->lost_blocks += part->lost_blocks;
    sum->indirect_bytes += part->indirect_bytes;
    sum->indirect_blocks += part->indirect_blocks;
    sum->held_bytes += part->held_bytes;
    sum->held_blocks += part->held_blocks;
    sum->cycle_blocks += part->cycle_blocks;
    sum->suppressed_lost_bytes += part->suppressed_lost_bytes;
    sum->allocations_variance += part->allocations_variance;
    sum->bytes_variance += part->bytes_variance;
    sum->live_bytes_variance += part->live_bytes_variance;
}

double heap_cost_leaked(const struct heap_cost *cost)
{
    return MAX(cost->live_bytes - cost->runtime_bytes - cost->handed_over_bytes, 0);
}

double heap_margin(double variance)
{
    return 1.96 * sqrt(MAX(variance, 0));
}

double heap_peak_margin(const struct heap_profile *profile, double peak_bytes)
{
    return heap_margin(peak_bytes * (double)profile->sample_interval);
}

struct heap_profile *heap_profile_new(struct recording *recording, struct symbols *symbols, bool is_mappings)
{
    struct heap_profile *profile = g_new0(struct heap_profile, 1);
    profile->recording = recording;
    profile->symbols = symbols;
    profile->is_mappings = is_mappings;
    profile->sites = g_array_new(false, false, sizeof(struct heap_site));
    profile->releases = g_array_new(false, false, sizeof(struct heap_release));
    return profile;
}

void heap_profile_free(struct heap_profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->sites);
    g_array_unref(profile->releases);
    g_clear_pointer(&profile->processes, g_array_unref);
    g_free(profile->frames);
    heap_reach_free(profile->reach);
    running_processes_free(profile->running);
    g_clear_pointer(&profile->breakdowns, g_array_unref);
    heap_timeline_deinit(&profile->timeline);
    heap_timeline_deinit(&profile->by_work);
    g_free(profile);
}
