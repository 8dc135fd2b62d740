#include "decoder/analysis/overview.h"

void heap_overview_init(struct heap_overview *heap, struct heap_profile *profile,
                        struct heap_folding *folding)
{
    *heap = (struct heap_overview){profile, folding, heap_rows_new(profile, folding, HEAP_BY_LINE), NULL};
    heap->findings = heap_findings(heap->rows);
}

void heap_overview_deinit(struct heap_overview *heap)
{
    g_clear_pointer(&heap->findings, g_array_unref);
    g_clear_pointer(&heap->rows, heap_rows_free);
    g_clear_pointer(&heap->folding, heap_folding_free);
    g_clear_pointer(&heap->profile, heap_profile_free);
}

void overview_add_others(struct overview *overview, struct symbols *symbols)
{
    struct recording *recording = overview->recording;
    if (recording->contents & CONTENT_CALLS)
        overview->calls = call_profile_compute(recording, symbols, &(struct call_options){0});
    if (recording->contents & CONTENT_COVERAGE)
        overview->coverage = coverage_profile_new(recording, symbols, NULL);
    if (recording->contents & CONTENT_SCRIPTS)
        overview->jit = jit_profile_new(recording);
    if (overview->jit && overview->jit->events->len == 0)
        g_clear_pointer(&overview->jit, jit_profile_free);
}

void overview_deinit(struct overview *overview)
{
    heap_overview_deinit(&overview->heap);
    heap_overview_deinit(&overview->mappings);
    g_clear_pointer(&overview->calls, call_profile_free);
    g_clear_pointer(&overview->coverage, coverage_profile_free);
    g_clear_pointer(&overview->jit, jit_profile_free);
}
