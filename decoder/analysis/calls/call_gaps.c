#include "decoder/analysis/calls/call_gaps.h"

#include "decoder/analysis/calls/call_settings_notes.h"
#include "decoder/analysis/calls/cut_functions.h"
#include "decoder/analysis/unmeasured/skipped_libraries.h"
#include "decoder/analysis/unmeasured/unmeasured.h"

static void list_unmeasured(struct call_profile *profile, const struct module_counts *counts)
{
    for (guint index = 0; index < counts->functions->len; index++) {
        const struct counted_function *function =
            &g_array_index(counts->functions, struct counted_function, index);
        if (!function->not_measured || function->is_split_part)
            continue;
        struct location entry = {
            .kind = LOCATION_NATIVE, .module = counts->module, .address = function->address};
        struct unmeasured_callee row = {symbols_name(profile->symbols, &entry), counts->module->path,
                                        function->not_measured};
        g_array_append_val(profile->unmeasured, row);
    }
}

static void judge_skipped_libraries(const struct call_profile *profile, const struct counts *counts)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(struct self_time));
    for (uint32_t index = 0; index < profile->functions->len; index++) {
        const struct call_function *function = call_profile_function(profile, index);
        struct self_time time = {interned_location(&profile->recording->interned, function->location),
                                 function->figures.self_ns};
        g_array_append_val(times, time);
    }
    skipped_libraries_judge_times(counts, times, profile->symbols, &profile->recording->problems);
}

void call_gaps_find(struct call_profile *profile, bool is_whole)
{
    cut_functions_note(profile);
    struct counts counts;
    counts_read(&counts, profile->recording);
    unmeasured_explain(&counts, profile->symbols, &profile->recording->problems);
    for (guint index = 0; index < counts.modules->len; index++)
        list_unmeasured(profile, counts.modules->pdata[index]);
    if (is_whole && !call_settings_leave_out_functions(profile->recording))
        judge_skipped_libraries(profile, &counts);
    counts_deinit(&counts);
}
