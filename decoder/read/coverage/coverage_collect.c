#include "decoder/read/coverage/coverage_collect.h"

#include <inttypes.h>

#include "decoder/base/compare.h"
#include "decoder/read/coverage/image_coverage.h"
#include "decoder/read/coverage/layout_files.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/counters.h"
#include "decoder/read/store/deleted_counts.h"
#include "recorder/base/packed_values.h"
#include "recorder/format/coverage_records.h"

static void report_lost_layout(const struct image *image)
{
    problems_add_loss(&image->recording->problems,
                      "process %" PRIu32
                      ": the description of a rewritten module is lost, and its counts with it",
                      image->identity.pid);
}

static void add_layout(const struct image *image, const struct image_layout *layout, struct variant *variant)
{
    g_array_append_vals(variant->given_back, layout->given_back->data, layout->given_back->len);
    for (guint i = 0; i < image->regions->len && variant->counter_count; i++) {
        const struct region *region = &g_array_index(image->regions, struct region, i);
        if (region->kind != REGION_COUNTERS || region->labels[0] != layout->number ||
            deleted_counts_hold(run_image_of(image), region))
            continue;
        if (region->size / sizeof(uint64_t) < variant->counter_count) {
            recording_add_damage(image->recording, "%s: its counts cannot be read: counters are missing",
                                 variant->module->path);
            continue;
        }
        g_autofree uint64_t *counters = image_read_counters(image, region);
        for (size_t counter = 0; counters && counter < variant->counter_count; counter++)
            variant->counters[counter] += counters[counter];
    }
}

static int compare_layouts(gconstpointer a, gconstpointer b)
{
    uint64_t first = ((const struct image_layout *)a)->number,
             second = ((const struct image_layout *)b)->number;
    return COMPARE(first, second);
}

/* Regions are mapped before their layout is written and before anything counts in them, so a process that is
 * killed in between has lost nothing. Definitions that were lost to damage are reported where that is found.
 */
static void add_layouts(struct count_sums *sums, const struct image *image)
{
    const struct image_coverage *coverage = image->families[FAMILY_COVERAGE];
    GList *layouts =
        coverage->layouts ? g_list_sort(g_hash_table_get_values(coverage->layouts), compare_layouts) : NULL;
    for (const GList *node = layouts; node; node = node->next) {
        struct image_layout *layout = node->data;
        const struct variant *file =
            layout->key ? layout_files_find(sums, run_image_of(image)->run, layout->key) : NULL;
        if (!layout->is_defined || (layout->key && !file))
            continue;
        g_autoptr(GBytes) bytes = file ? g_bytes_ref(file->stored) : image_layout_join(layout);
        const struct module *module = stack_decoder_module(image->families[FAMILY_STACK], layout->module_id);
        const struct variant wanted = {.module = module,
                                       .stored = bytes,
                                       .refusal = layout->refusal,
                                       .section_count = layout->section_count,
                                       .counter_count = layout->refusal ? 0 : layout->counter_count};
        struct variant *variant = bytes && module ? count_sums_variant(sums, &wanted) : NULL;
        if (variant)
            add_layout(image, layout, variant);
        else if (bytes && module)
            recording_add_damage(image->recording, "%s: its counts cannot be read: their layout is damaged",
                                 module->path);
        else
            report_lost_layout(image);
    }
    g_list_free(layouts);
}

void coverage_collect(const struct image *image, void *collection)
{
    struct count_sums *sums = collection;
    const struct image_coverage *coverage = image->families[FAMILY_COVERAGE];
    add_layouts(sums, image);
    sums->has_shared_counters |= coverage->has_shared_counters;
    sums->cpu_us += coverage->cpu_us;
    if (coverage->skipped)
        g_ptr_array_extend(sums->skipped, coverage->skipped, NULL, NULL);
    if (coverage->globs)
        g_array_append_vals(sums->globs, coverage->globs->data, coverage->globs->len);
}

void coverage_collect_deleted(const struct run *run, void *collection)
{
    const GArray *totals = run->deleted_counts->totals;
    for (guint i = 0; i < totals->len; i++) {
        const struct deleted_total *total = &g_array_index(totals, struct deleted_total, i);
        const struct variant *file = layout_files_find(collection, run, total->key);
        struct variant *variant = file ? count_sums_variant(collection, file) : NULL;
        if (file && (!variant || variant->counter_count != total->value_count ||
                     !packed_values_add(variant->counters, variant->counter_count, total->runs.next,
                                        cursor_left(&total->runs))))
            recording_add_damage(run->source.recording, "%s: the counts of deleted processes cannot be read",
                                 file->module->path);
    }
}
