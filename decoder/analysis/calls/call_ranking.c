/* What call_profile.h offers on a finished profile. */
#include <string.h>

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/heap/heap_frames.h"

uint64_t call_figures_weight(const struct call_figures *figures, enum call_order order)
{
    switch (order) {
    case CALL_ORDER_TOTAL:
        return figures->total_ns;
    case CALL_ORDER_CALLS:
        return figures->calls;
    case CALL_ORDER_ABORTED:
        return figures->aborted;
    case CALL_ORDER_ALLOCATIONS:
        return figures->allocations;
    case CALL_ORDER_BYTES:
        return figures->bytes;
    default:
        return figures->self_ns;
    }
}

static uint64_t weight_of(const struct call_function *function, enum call_order order)
{
    switch (order) {
    case CALL_ORDER_MIN:
        return function->min_ns;
    case CALL_ORDER_MEDIAN:
        return function->median_ns;
    case CALL_ORDER_P99:
        return function->p99_ns;
    case CALL_ORDER_MAX:
        return function->max_ns;
    case CALL_ORDER_NAME:
        return 0;
    default:
        return call_figures_weight(&function->figures, order);
    }
}

static gint compare_functions(gconstpointer first, gconstpointer second, gpointer order)
{
    const struct call_function *a = *(const struct call_function *const *)first;
    const struct call_function *b = *(const struct call_function *const *)second;
    uint64_t a_weight = weight_of(a, GPOINTER_TO_UINT(order)),
             b_weight = weight_of(b, GPOINTER_TO_UINT(order));
    if (a_weight != b_weight)
        return a_weight < b_weight ? 1 : -1;
    return strcmp(a->definition->function, b->definition->function);
}

GPtrArray *call_profile_ranked(const struct call_profile *profile, enum call_order order)
{
    GPtrArray *ranked = g_ptr_array_sized_new(profile->functions->len);
    for (uint32_t index = 0; index < profile->functions->len; index++) {
        const struct call_function *function = call_profile_function(profile, index);
        if (function->figures.calls || function->figures.total_ns)
            g_ptr_array_add(ranked, (gpointer)function);
    }
    g_ptr_array_sort_with_data(ranked, compare_functions, GUINT_TO_POINTER(order));
    return ranked;
}

GArray *call_profile_find(const struct call_profile *profile, const char *wanted)
{
    GArray *found = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, CALL_ORDER_TOTAL);
    for (size_t rank = 0; rank < ranked->len; rank++) {
        const struct call_function *function = g_ptr_array_index(ranked, rank);
        uint32_t index = call_profile_index(profile, function);
        if (strcmp(function->definition->function, wanted) == 0 ||
            frame_function_matches(profile->symbols, function->definition, wanted))
            g_array_append_val(found, index);
    }
    return found;
}
