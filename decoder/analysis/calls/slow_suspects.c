#include "decoder/analysis/calls/slow_suspects.h"

#include "decoder/analysis/calls/call_functions.h"
#include "decoder/analysis/calls/call_outlier.h"
#include "decoder/base/compare.h"

enum { LEAST_CALLS = 3 };
enum standing { STANDING_LEAD, STANDING_REQUEST, STANDING_OTHER };

struct suspect {
    const char *name;
    enum standing standing;
    uint64_t excess_ns;
};

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return a->standing != b->standing ? COMPARE(a->standing, b->standing)
                                      : COMPARE(b->excess_ns, a->excess_ns);
}

GPtrArray *slow_suspects(const struct call_profile *profile, const char *lead, size_t limit)
{
    struct call_functions functions;
    call_functions_init_like(&functions, profile);
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(struct suspect));
    for (uint32_t index = 0; index < profile->functions->len; index++) {
        const struct call_function *function = call_profile_function(profile, index);
        if (!function->max_ns)
            continue;
        const char *name = function->definition->function;
        struct suspect suspect = {name, STANDING_OTHER,
                                  function->max_ns - MIN(function->median_ns, function->max_ns)};
        if (g_strcmp0(name, lead) == 0)
            suspect.standing = STANDING_LEAD;
        else if (call_function_is_request(profile, function->definition))
            suspect.standing = STANDING_REQUEST;
        else if (function->figures.calls < LEAST_CALLS || !call_functions_get(&functions, index)->is_own)
            continue;
        g_array_append_val(suspects, suspect);
    }
    call_functions_deinit(&functions);
    g_array_sort(suspects, compare_suspects);

    GPtrArray *names = g_ptr_array_new();
    for (guint rank = 0; rank < suspects->len && names->len < limit; rank++) {
        const char *name = g_array_index(suspects, struct suspect, rank).name;
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, (void *)name);
    }
    return names;
}
