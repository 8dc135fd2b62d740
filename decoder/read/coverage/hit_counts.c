#include "decoder/read/coverage/hit_counts.h"

#include "decoder/read/coverage/hit_sums.h"
#include "decoder/read/reader.h"
#include "recorder/format/coverage_records.h"

static bool has_run(const struct counted_block *block)
{
    return block->count % HIT_SUM_UNWATCHED > 0;
}

/* Ends the function's last piece where a piece with another reason starts. */
static void start_piece(struct module_counts *counts, uint64_t address, const char *not_measured)
{
    struct counted_function *last =
        &g_array_index(counts->functions, struct counted_function, counts->functions->len - 1);
    if (last->address == address)
        last->not_measured = not_measured;
    if (last->not_measured == not_measured)
        return;
    struct counted_function piece = {.address = address,
                                     .size = (uint32_t)(last->address + last->size - address),
                                     .is_split_part = true,
                                     .not_measured = not_measured};
    last->size -= piece.size;
    g_array_append_val(counts->functions, piece);
}

static void add_function(struct module_counts *counts, struct counted_function function,
                         const struct counted_block *blocks, size_t count, const char *withdrawal)
{
    const struct counted_block whole = {
        .address = function.address, .function = function.address, .size = function.size};
    blocks = count ? blocks : &whole;
    function.is_split_part |= blocks->function != function.address;
    function.entries = !function.is_split_part && !function.not_measured && has_run(blocks);
    g_array_append_val(counts->functions, function);
    for (size_t i = 0; i < MAX(count, 1) && !function.not_measured; i++) {
        struct counted_block block = blocks[i];
        const char *unwatched = withdrawal    ? withdrawal
                                : block.count ? refusal_text(REFUSAL_UNWATCHED)
                                              : NULL;
        block.count = has_run(&block);
        start_piece(counts, block.address, block.count ? NULL : unwatched);
        if (block.count || !unwatched)
            g_array_append_val(counts->blocks, block);
    }
}

static struct module_counts *counts_of(const struct hit_sum *sum, struct problems *problems)
{
    const GArray *functions = sum->counts->functions;
    const struct counted_block *blocks = (const void *)sum->counts->blocks->data;
    struct module_counts *counts = module_counts_new(sum->counts->module);
    counts->section_count = sum->counts->section_count;
    counts->lacks_flow = true;
    if (functions->len == 0)
        counts->not_measured = sum->withdrawal;
    else if (sum->withdrawal)
        problems_add_loss_in(
            problems, CONTENT_COVERAGE,
            "%s was not watched throughout, as %s. Of its lines, only those that were seen to "
            "run are reported.",
            counts->module->path, sum->withdrawal);
    for (guint i = 0, next = 0, count = sum->counts->blocks->len; i < functions->len; i++) {
        struct counted_function function = g_array_index(functions, struct counted_function, i);
        while (next < count && blocks[next].address < function.address)
            next++;
        guint first = next;
        while (next < count && blocks[next].address + blocks[next].size <= function.address + function.size)
            next++;
        add_function(counts, function, next > first ? blocks + first : NULL, next - first, sum->withdrawal);
    }
    return counts;
}

GPtrArray *hit_counts_read(struct recording *recording)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(struct hit_sum));
    recording_collect(recording, KIND_ROW_HITS, sums);
    GPtrArray *modules = g_ptr_array_new();
    for (guint i = 0; i < sums->len; i++) {
        const struct hit_sum *sum = &g_array_index(sums, struct hit_sum, i);
        g_ptr_array_add(modules, counts_of(sum, &recording->problems));
        module_counts_free(sum->counts);
    }
    return modules;
}
