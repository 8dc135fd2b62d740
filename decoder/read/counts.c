#include "decoder/read/counts.h"

#include <inttypes.h>

#include "decoder/read/counts_merge.h"
#include "decoder/read/native/coverage_decode.h"
#include "decoder/read/native/stack_decode.h"
#include "recorder/format/coverage_records.h"

/* The counters of all threads and processes that rewrote a module in the same way. */
struct variant {
    const struct module *module;
    GBytes *stored, *layout;
    uint64_t refusal, section_count;
    size_t counter_count;
    uint64_t *counters;
    GArray *given_back; /* struct counted_function: in any of those processes */
};

static void variant_free(gpointer element)
{
    struct variant *variant = element;
    g_bytes_unref(variant->stored);
    g_bytes_unref(variant->layout);
    g_free(variant->counters);
    g_array_unref(variant->given_back);
    g_free(variant);
}

/* NULL if the layout is damaged. */
static struct variant *variant_for(GPtrArray *variants, const struct module *module,
                                   const struct image_layout *layout, GBytes *bytes)
{
    size_t counter_count = layout->refusal ? 0 : layout->counter_count;
    for (guint i = variants->len; i-- > 0;) {
        struct variant *variant = g_ptr_array_index(variants, i);
        if (variant->module == module && variant->refusal == layout->refusal &&
            variant->counter_count == counter_count && g_bytes_equal(variant->stored, bytes))
            return variant;
    }
    g_autoptr(GBytes) unpacked = layout_unpack(bytes);
    if (!unpacked || counter_count > g_bytes_get_size(unpacked))
        return NULL;
    struct variant *variant = g_new(struct variant, 1);
    *variant = (struct variant){module,
                                g_bytes_ref(bytes),
                                g_bytes_ref(unpacked),
                                layout->refusal,
                                layout->section_count,
                                counter_count,
                                g_new0(uint64_t, counter_count),
                                g_array_new(FALSE, FALSE, sizeof(struct counted_function))};
    g_ptr_array_add(variants, variant);
    return variant;
}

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
        if (region->kind != REGION_COUNTERS || region->labels[0] != layout->number)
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
    return (first > second) - (first < second);
}

/* Regions are mapped before their layout is written and before anything counts in them, so a process that is
 * killed in between has lost nothing. Definitions that were lost to damage are reported where that is found.
 */
static void add_image(GPtrArray *variants, const struct image *image)
{
    const struct image_coverage *coverage = image->families[FAMILY_COVERAGE];
    GList *layouts =
        coverage->layouts ? g_list_sort(g_hash_table_get_values(coverage->layouts), compare_layouts) : NULL;
    for (const GList *node = layouts; node; node = node->next) {
        struct image_layout *layout = node->data;
        if (!layout->is_defined)
            continue;
        g_autoptr(GBytes) bytes = image_layout_join(layout);
        const struct module *module = stack_decoder_module(image->families[FAMILY_STACK], layout->module_id);
        struct variant *variant = bytes && module ? variant_for(variants, module, layout, bytes) : NULL;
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

static void add_variant(struct counts *counts, const struct variant *variant, struct recording *recording)
{
    struct module_counts *module = decode_variant(variant, recording);
    for (guint i = 0; module && i < counts->modules->len; i++) {
        struct module_counts *sum = g_ptr_array_index(counts->modules, i);
        if (sum->module != variant->module)
            continue;
        if (!module_counts_add(sum, module))
            problems_add_note(&recording->problems,
                              "%s: some of its code was measured in only some processes, so its counts "
                              "there are lower bounds",
                              variant->module->path);
        g_clear_pointer(&module, module_counts_free);
    }
    if (module)
        g_ptr_array_add(counts->modules, module);
}

static void read_selection(struct counts *counts, const GPtrArray *images)
{
    g_autoptr(GHashTable) matched = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) skipped = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) globs = g_ptr_array_new();
    for (guint i = 0; i < images->len; i++) {
        const struct image *image = g_ptr_array_index(images, i);
        const struct image_coverage *coverage = image->families[FAMILY_COVERAGE];
        counts->cpu_us += coverage->cpu_us;
        for (guint k = 0; coverage->skipped && k < coverage->skipped->len; k++)
            if (g_hash_table_add(skipped, coverage->skipped->pdata[k]))
                g_ptr_array_add(counts->skipped, coverage->skipped->pdata[k]);
        for (guint k = 0; coverage->globs && k < coverage->globs->len; k++) {
            const struct module_glob *glob = &g_array_index(coverage->globs, struct module_glob, k);
            if (glob->has_matched)
                g_hash_table_add(matched, (gpointer)glob->text);
            else
                g_ptr_array_add(globs, (gpointer)glob->text);
        }
    }
    /* A glob may be meant for just one of the programs that ran. */
    for (guint i = 0; i < globs->len; i++)
        if (g_hash_table_add(matched, globs->pdata[i]))
            g_ptr_array_add(counts->unmatched_globs, globs->pdata[i]);
}

void counts_read(struct counts *counts, struct recording *recording)
{
    *counts = (struct counts){.modules = g_ptr_array_new_with_free_func(module_counts_free),
                              .unmatched_globs = g_ptr_array_new(),
                              .skipped = g_ptr_array_new()};
    g_autoptr(GPtrArray) images = recording_images(recording);
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    for (guint i = 0; i < images->len; i++) {
        const struct image *image = g_ptr_array_index(images, i);
        add_image(variants, image);
        counts->are_lower_bounds |=
            ((const struct image_coverage *)image->families[FAMILY_COVERAGE])->has_shared_counters;
    }
    for (guint i = 0; i < variants->len; i++)
        add_variant(counts, g_ptr_array_index(variants, i), recording);
    read_selection(counts, images);
    if (counts->are_lower_bounds)
        problems_add_loss(&recording->problems,
                          "so many threads ran at once that some had to share counters: "
                          "the counts are lower bounds");
}

void counts_verify(struct recording *recording)
{
    g_autoptr(GPtrArray) images = recording_images(recording);
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(variant_free);
    for (guint i = 0; i < images->len; i++)
        add_image(variants, g_ptr_array_index(images, i));
    for (guint i = 0; i < variants->len; i++) {
        struct module_counts *module = decode_variant(g_ptr_array_index(variants, i), recording);
        g_clear_pointer(&module, module_counts_free);
    }
}

void counts_deinit(struct counts *counts)
{
    g_clear_pointer(&counts->modules, g_ptr_array_unref);
    g_clear_pointer(&counts->unmatched_globs, g_ptr_array_unref);
    g_clear_pointer(&counts->skipped, g_ptr_array_unref);
}
