#include "decoder/report/export/exports.h"

enum { MOST_WHOLE_CALLS = 1 << 24, END_CALLS = 256 };

void export_stack_ends_init(struct stack_ends *ends, const struct heap_profile *heap)
{
    stack_ends_init(ends, &heap->recording->interned, END_CALLS);
    uint64_t middle_calls = 0;
    for (uint32_t site = 0; site < heap->sites->len; site++)
        middle_calls +=
            MAX(ends->depths[heap_profile_site(heap, site)->stack], 2 * END_CALLS) - 2 * END_CALLS;
    ends->is_whole = middle_calls <= MOST_WHOLE_CALLS;
    if (!ends->is_whole)
        problems_add_note(&heap->recording->problems, "stacks more than %d calls deep lack their middle",
                          2 * END_CALLS);
}
