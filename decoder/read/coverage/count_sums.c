#include "decoder/read/coverage/count_sums.h"

#include "decoder/read/coverage/layout_decode.h"

static void variant_free(gpointer element)
{
    struct variant *variant = element;
    g_bytes_unref(variant->stored);
    g_bytes_unref(variant->layout);
    g_free(variant->counters);
    g_array_unref(variant->given_back);
    g_free(variant);
}

void count_sums_init(struct count_sums *sums)
{
    *sums = (struct count_sums){.variants = g_ptr_array_new_with_free_func(variant_free),
                                .globs = g_array_new(FALSE, FALSE, sizeof(struct module_glob)),
                                .skipped = g_ptr_array_new()};
}

void count_sums_deinit(struct count_sums *sums)
{
    g_ptr_array_unref(sums->variants);
    g_clear_pointer(&sums->layout_files, g_hash_table_unref);
    g_array_unref(sums->globs);
    g_ptr_array_unref(sums->skipped);
}

struct variant *count_sums_variant(struct count_sums *sums, const struct variant *wanted)
{
    for (guint i = sums->variants->len; i-- > 0;) {
        struct variant *variant = g_ptr_array_index(sums->variants, i);
        if (variant->module == wanted->module && variant->refusal == wanted->refusal &&
            variant->counter_count == wanted->counter_count &&
            (variant->stored == wanted->stored || g_bytes_equal(variant->stored, wanted->stored)))
            return variant;
    }
    g_autoptr(GBytes) unpacked = layout_unpack(wanted->stored);
    if (!unpacked || wanted->counter_count > g_bytes_get_size(unpacked))
        return NULL;
    struct variant *variant = g_memdup2(wanted, sizeof *wanted);
    g_bytes_ref(variant->stored);
    variant->layout = g_steal_pointer(&unpacked);
    variant->counters = g_new0(uint64_t, variant->counter_count);
    variant->given_back = g_array_new(FALSE, FALSE, sizeof(struct counted_function));
    g_ptr_array_add(sums->variants, variant);
    return variant;
}
