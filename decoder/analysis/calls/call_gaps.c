#include "decoder/analysis/calls/call_gaps.h"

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

static void note_cut_functions(const struct call_profile *profile)
{
    enum { MOST_NAMED = 5 };
    struct recording *recording = profile->recording;
    GList *names = g_hash_table_get_keys(recording->cut_functions);
    for (GList *item = names; item; item = item->next) {
        const struct location *location =
            interned_location(&recording->interned, GPOINTER_TO_UINT(item->data));
        item->data = (void *)symbols_short_name(profile->symbols, symbols_name(profile->symbols, location));
    }
    names = g_list_sort(names, (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned count = 0;
    for (GList *item = names; item; item = item->next)
        if (count++ < MOST_NAMED)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", (const char *)item->data);
    if (count > MOST_NAMED)
        g_string_append_printf(text, " and %u more", count - MOST_NAMED);
    if (count)
        problems_add_note(
            &recording->problems,
            "the time of a tail call from %s is missing where it returned straight to code that is not "
            "measured. To see it, build with -fno-optimize-sibling-calls.",
            text->str);
    g_list_free(names);
}

void call_gaps_find(struct call_profile *profile, bool is_whole)
{
    note_cut_functions(profile);
    struct counts counts;
    counts_read(&counts, profile->recording);
    unmeasured_explain(&counts, profile->symbols, &profile->recording->problems);
    for (guint index = 0; index < counts.modules->len; index++)
        list_unmeasured(profile, counts.modules->pdata[index]);
    if (is_whole)
        judge_skipped_libraries(profile, &counts);
    counts_deinit(&counts);
}
