#include "decoder/analysis/combined/profiles.h"

void heap_results_group(struct heap_results *heap, enum heap_grouping grouping)
{
    if (heap->profile)
        heap->rows = heap_rows_new(heap->profile, heap->folding, grouping);
}

static void heap_results_deinit(struct heap_results *heap)
{
    g_clear_pointer(&heap->findings, g_array_unref);
    g_clear_pointer(&heap->rows, heap_rows_free);
    g_clear_pointer(&heap->folding, heap_folding_free);
    g_clear_pointer(&heap->profile, heap_profile_free);
}

const struct running_processes *profiles_running(const struct profiles *profiles)
{
    return profiles->heap.profile ? profiles->heap.profile->running : profiles->running;
}

void profiles_deinit(struct profiles *profiles)
{
    g_clear_pointer(&profiles->running, running_processes_free);
#define FREE(name, type, content) g_clear_pointer(&profiles->name, type##_free);
    PROFILES(FREE)
#undef FREE
    heap_results_deinit(&profiles->mappings);
    heap_results_deinit(&profiles->heap);
}
