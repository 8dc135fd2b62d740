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
