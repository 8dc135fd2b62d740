#include "decoder/read/coverage/hit_sums.h"

#include <inttypes.h>

#include "decoder/base/compare.h"
#include "decoder/read/coverage/image_hits.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/counters.h"
#include "recorder/format/hit_records.h"

static int compare_marks(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct probed_block *)a)->mark, ((const struct probed_block *)b)->mark);
}

/* For any structure that starts with its address. */
static int compare_addresses(gconstpointer a, gconstpointer b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A reset leaves the marks of a process that has ended as they are. */
static bool is_void(const struct image *image, const struct hit_marks *marks)
{
    uint64_t behind =
        (control_resets_of(run_image_of(image)->state.control) - marks->resets) & CONTROL_COUNT_MASK;
    return behind > 0 && behind < CONTROL_COUNT_MASK / 2;
}

/* The number of each sheet -> its struct hit_marks. */
static GHashTable *read_sheets(const struct image *image, const struct probed_code *code, bool *are_void)
{
    GHashTable *sheets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < image->regions->len; i++) {
        const struct region *region = &g_array_index(image->regions, struct region, i);
        bool is_checked;
        if (region->kind != REGION_HITS || region->labels[0] >> 32 != code->number ||
            region->size < sizeof(struct hit_marks))
            continue;
        struct hit_marks *marks =
            (struct hit_marks *)counters_read_stored(run_image_of(image), region, &is_checked);
        if (marks && is_void(image, marks)) {
            *marks = (struct hit_marks){0};
            *are_void = true;
        }
        g_hash_table_insert(sheets, GUINT_TO_POINTER((uint32_t)region->labels[0]), marks);
    }
    return sheets;
}

static unsigned mark_of(GHashTable *sheets, uint32_t mark)
{
    const struct hit_marks *marks = g_hash_table_lookup(sheets, GUINT_TO_POINTER(mark / HIT_SHEET_SIZE));
    return marks ? marks->marks[mark % HIT_SHEET_SIZE] : HIT_UNWATCHED;
}

static unsigned later_mark(const GArray *blocks, const uint8_t *marks, guint index, uint32_t distance)
{
    const struct probed_block *block = &g_array_index(blocks, struct probed_block, index);
    bool is_there =
        distance && distance < blocks->len - index && block[distance].mark == block->mark + distance;
    return is_there ? marks[index + distance] : HIT_UNWATCHED;
}

/* A mark for each of the blocks, which are in order of their marks. The caller frees them. */
static uint8_t *infer_marks(const GArray *blocks, GHashTable *sheets)
{
    uint8_t *marks = g_malloc(blocks->len + 1);
    for (guint i = blocks->len; i-- > 0;) {
        const struct probed_block *block = &g_array_index(blocks, struct probed_block, i);
        bool is_measured = block->flags & (BLOCK_ADDS_COUNTER | BLOCK_ADDS_NEXT | BLOCK_ADDS_TAKEN);
        marks[i] =
            (uint8_t)(mark_of(sheets, block->mark) | (is_measured ? 0 : HIT_UNWATCHED) |
                      (block->flags & BLOCK_ADDS_NEXT ? later_mark(blocks, marks, i, 1) : 0) |
                      (block->flags & BLOCK_ADDS_TAKEN ? later_mark(blocks, marks, i, block->taken) : 0));
    }
    return marks;
}

/* A plugin that is loaded again may have a function cut in another way, so blocks can overlap. */
static void add_blocks(struct module_counts *sum, GArray *blocks)
{
    g_array_sort(blocks, compare_addresses);
    while (blocks->len > 0) {
        struct module_counts *layer = module_counts_new(sum->module);
        guint left = 0;
        uint64_t end = 0;
        for (guint i = 0; i < blocks->len; i++) {
            struct counted_block block = g_array_index(blocks, struct counted_block, i);
            if (block.address < end) {
                g_array_index(blocks, struct counted_block, left++) = block;
            } else {
                g_array_append_val(layer->blocks, block);
                end = block.address + block.size;
            }
        }
        g_array_set_size(blocks, left);
        module_counts_add(sum, layer);
        module_counts_free(layer);
    }
}

/* False if a reset has made them void. */
static bool add_marks(struct module_counts *counts, const struct image *image, const struct probed_code *code)
{
    bool are_void = false;
    g_autoptr(GHashTable) sheets = read_sheets(image, code, &are_void);
    g_array_sort(code->blocks, compare_marks);
    g_autofree uint8_t *marks = infer_marks(code->blocks, sheets);
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(struct counted_block));
    for (guint i = 0; i < code->blocks->len; i++) {
        const struct probed_block *probed = &g_array_index(code->blocks, struct probed_block, i);
        struct counted_block block = {.address = probed->address,
                                      .count = marks[i] & HIT_RAN         ? HIT_SUM_RAN
                                               : marks[i] & HIT_UNWATCHED ? HIT_SUM_UNWATCHED
                                                                          : 0,
                                      .function = probed->owner,
                                      .size = probed->size,
                                      .ends_in_call = probed->flags & BLOCK_ENDS_IN_CALL};
        g_array_append_val(blocks, block);
    }
    add_blocks(counts, blocks);
    return !are_void;
}

static void add_functions(struct module_counts *counts, const struct probed_code *code)
{
    g_array_sort(code->functions, compare_addresses);
    uint64_t end = 0;
    for (guint i = 0; i < code->functions->len; i++) {
        const struct counted_function *function = &g_array_index(code->functions, struct counted_function, i);
        if (function->address >= end)
            g_array_append_vals(counts->functions, function, 1);
        end = MAX(end, function->address + function->size);
    }
}

static void refuse_functions(struct module_counts *counts, const GArray *refused)
{
    for (guint i = 0; i < refused->len; i++) {
        const struct refused_function *row = &g_array_index(refused, struct refused_function, i);
        guint index;
        if (g_array_binary_search(counts->functions, row, compare_addresses, &index))
            g_array_index(counts->functions, struct counted_function, index).not_measured =
                refusal_text(row->refusal);
    }
}

static struct hit_sum *sum_for(GArray *sums, const struct module *module, const struct probed_code *code)
{
    for (guint i = 0; i < sums->len; i++)
        if (g_array_index(sums, struct hit_sum, i).counts->module == module)
            return &g_array_index(sums, struct hit_sum, i);
    struct hit_sum sum = {.counts = module_counts_new(module)};
    sum.counts->section_count = code->section_count;
    g_array_append_val(sums, sum);
    return &g_array_index(sums, struct hit_sum, sums->len - 1);
}

static void add_code(GArray *sums, const struct image *image, const struct probed_code *code)
{
    const struct module *module = stack_decoder_module(image->families[FAMILY_STACK], code->module_id);
    if (!module) {
        problems_add_loss(&image->recording->problems,
                          "process %" PRIu32
                          ": the description of a probed module is lost, and its hits with it",
                          image->identity.pid);
        return;
    }
    struct hit_sum *sum = sum_for(sums, module, code);
    if (code->refusal) {
        sum->withdrawal = refusal_text(code->refusal);
        return;
    }
    /* Each process of a build finds the same functions. */
    if (sum->counts->functions->len < code->functions->len) {
        g_array_set_size(sum->counts->functions, 0);
        add_functions(sum->counts, code);
    }
    if (!add_marks(sum->counts, image, code))
        return;
    refuse_functions(sum->counts, code->refused);
    if (code->withdrawal)
        sum->withdrawal = refusal_text(code->withdrawal);
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const struct probed_code *)a)->number, ((const struct probed_code *)b)->number);
}

void hit_sums_collect(const struct image *image, void *sums)
{
    const struct image_hits *hits = image->families[FAMILY_HITS];
    GList *codes =
        hits->modules ? g_list_sort(g_hash_table_get_values(hits->modules), compare_numbers) : NULL;
    for (const GList *node = codes; node; node = node->next)
        if (((const struct probed_code *)node->data)->is_defined)
            add_code(sums, image, node->data);
    g_list_free(codes);
}
