#include "decoder/read/coverage/counts.h"

#include "decoder/read/coverage/count_sums.h"
#include "decoder/read/coverage/hit_counts.h"
#include "decoder/read/coverage/layout_decode.h"
#include "decoder/read/reader.h"
#include "recorder/format/coverage_records.h"

static struct module_counts *decode_variant(const struct variant *variant, struct recording *recording)
{
    struct module_counts *module = module_counts_new(variant->module);
    struct error error;
    struct cursor cursor =
        cursor_over(g_bytes_get_data(variant->layout, NULL), g_bytes_get_size(variant->layout), &error);
    module->not_measured = refusal_text(variant->refusal);
    module->section_count = variant->section_count;
    if (variant->refusal || layout_decode(&cursor, variant->counters, variant->counter_count, module)) {
        module_counts_withdraw(module, variant->given_back);
        return module;
    }
    recording_add_damage(recording, "%s: its counts cannot be read: %s", variant->module->path,
                         error.message);
    module_counts_free(module);
    return NULL;
}

/* Takes `module`, which may be NULL. */
static void add_module(struct counts *counts, struct module_counts *module, struct recording *recording)
{
    for (guint i = 0; module && i < counts->modules->len; i++) {
        struct module_counts *sum = g_ptr_array_index(counts->modules, i);
        if (sum->module != module->module)
            continue;
        if (!module_counts_add(sum, module))
            problems_add_note(&recording->problems,
                              "%s: some of its code was measured in only some processes, so its counts "
                              "there are lower bounds",
                              module->module->path);
        g_clear_pointer(&module, module_counts_free);
    }
    if (module)
        g_ptr_array_add(counts->modules, module);
}

static void read_selection(struct counts *counts, const struct count_sums *sums)
{
    g_autoptr(GHashTable) skipped = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sums->skipped->len; i++)
        if (g_hash_table_add(skipped, sums->skipped->pdata[i]))
            g_ptr_array_add(counts->skipped, sums->skipped->pdata[i]);

    /* A glob may be meant for just one of the programs that ran. */
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const struct module_glob *globs = (const void *)sums->globs->data;
    for (guint i = 0; i < sums->globs->len; i++)
        if (globs[i].has_matched)
            g_hash_table_add(seen, (gpointer)globs[i].text);
    for (guint i = 0; i < sums->globs->len; i++)
        if (g_hash_table_add(seen, (gpointer)globs[i].text))
            g_ptr_array_add(counts->unmatched_globs, (gpointer)globs[i].text);
}

void counts_read(struct counts *counts, struct recording *recording)
{
    struct count_sums sums;
    count_sums_init(&sums);
    recording_collect(recording, KIND_ROW_COVERAGE, &sums);
    *counts = (struct counts){.modules = g_ptr_array_new_with_free_func(module_counts_free),
                              .are_lower_bounds = sums.has_shared_counters,
                              .unmatched_globs = g_ptr_array_new(),
                              .skipped = g_ptr_array_new(),
                              .cpu_us = sums.cpu_us};
    for (guint i = 0; i < sums.variants->len; i++)
        add_module(counts, decode_variant(g_ptr_array_index(sums.variants, i), recording), recording);
    g_autoptr(GPtrArray) hits = hit_counts_read(recording);
    for (guint i = 0; i < hits->len; i++)
        add_module(counts, hits->pdata[i], recording);
    counts->has_hits = hits->len > 0;
    read_selection(counts, &sums);
    count_sums_deinit(&sums);
    if (counts->are_lower_bounds)
        problems_add_loss(&recording->problems,
                          "so many threads ran at once that some had to share counters: "
                          "the counts are lower bounds");
}

void counts_verify(struct recording *recording)
{
    struct count_sums sums;
    count_sums_init(&sums);
    recording_collect(recording, KIND_ROW_COVERAGE, &sums);
    for (guint i = 0; i < sums.variants->len; i++) {
        struct module_counts *module = decode_variant(g_ptr_array_index(sums.variants, i), recording);
        g_clear_pointer(&module, module_counts_free);
    }
    count_sums_deinit(&sums);
    g_autoptr(GPtrArray) hits = hit_counts_read(recording);
    g_ptr_array_set_free_func(hits, module_counts_free);
}

void counts_deinit(struct counts *counts)
{
    g_clear_pointer(&counts->modules, g_ptr_array_unref);
    g_clear_pointer(&counts->unmatched_globs, g_ptr_array_unref);
    g_clear_pointer(&counts->skipped, g_ptr_array_unref);
}
