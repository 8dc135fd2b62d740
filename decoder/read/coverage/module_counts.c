#include "decoder/read/coverage/module_counts.h"

#include "decoder/base/compare.h"

struct module_counts *module_counts_new(const struct module *module)
{
    struct module_counts *counts = g_new0(struct module_counts, 1);
    counts->module = module;
    counts->blocks = g_array_new(FALSE, FALSE, sizeof(struct counted_block));
    counts->functions = g_array_new(FALSE, FALSE, sizeof(struct counted_function));
    counts->flows = g_ptr_array_new_with_free_func(flow_graph_unref);
    return counts;
}

void module_counts_free(void *counts)
{
    g_array_unref(((struct module_counts *)counts)->blocks);
    g_array_unref(((struct module_counts *)counts)->functions);
    g_ptr_array_unref(((struct module_counts *)counts)->flows);
    g_free(counts);
}

/* What is left of a list of blocks. `block` has size 0 at the end. */
struct block_walk {
    const GArray *blocks;
    guint next;
    struct counted_block block;
};

static void walk_advance(struct block_walk *walk, uint32_t size)
{
    walk->block.address += size;
    walk->block.size -= size;
    if (!walk->block.size && walk->next < walk->blocks->len)
        walk->block = g_array_index(walk->blocks, struct counted_block, walk->next++);
}

static GArray *add_blocks(const GArray *first, const GArray *second)
{
    GArray *sum = g_array_sized_new(FALSE, FALSE, sizeof(struct counted_block), MAX(first->len, second->len));
    struct block_walk walks[2] = {{.blocks = first}, {.blocks = second}};
    walk_advance(&walks[0], 0);
    walk_advance(&walks[1], 0);
    while (walks[0].block.size || walks[1].block.size) {
        bool second_leads =
            !walks[0].block.size || (walks[1].block.size && walks[1].block.address < walks[0].block.address);
        struct block_walk *leading = &walks[second_leads], *other = &walks[!second_leads];
        struct counted_block piece = leading->block;
        bool is_in_both = other->block.size && other->block.address == piece.address;
        if (other->block.size)
            piece.size = (uint32_t)MIN(piece.size,
                                       is_in_both ? other->block.size : other->block.address - piece.address);
        piece.ends_in_call &= piece.size == leading->block.size;
        if (is_in_both) {
            piece.count += other->block.count;
            walk_advance(other, piece.size);
        }
        walk_advance(leading, piece.size);
        g_array_append_val(sum, piece);
    }
    return sum;
}

static GArray *add_functions(const GArray *first, const GArray *second, bool *agree)
{
    GArray *sum = g_array_new(FALSE, FALSE, sizeof(struct counted_function));
    const struct counted_function *a = (const void *)first->data, *b = (const void *)second->data;
    for (guint i = 0, j = 0; i < first->len || j < second->len;) {
        bool takes_first = j == second->len || (i < first->len && a[i].address <= b[j].address);
        struct counted_function function = takes_first ? a[i++] : b[j++];
        if (takes_first && j < second->len && b[j].address == function.address) {
            *agree &= !function.not_measured == !b[j].not_measured;
            function.not_measured = b[j].not_measured ? function.not_measured : NULL;
            function.entries += b[j++].entries;
        }
        g_array_append_val(sum, function);
    }
    return sum;
}

bool module_counts_add(struct module_counts *sum, const struct module_counts *other)
{
    bool agree = !sum->not_measured == !other->not_measured;
    GArray *blocks = add_blocks(sum->blocks, other->blocks);
    GArray *functions = add_functions(sum->functions, other->functions, &agree);
    g_array_unref(sum->blocks);
    g_array_unref(sum->functions);
    sum->not_measured = other->not_measured ? sum->not_measured : NULL;
    sum->section_count = MAX(sum->section_count, other->section_count);
    sum->blocks = blocks;
    sum->functions = functions;
    for (guint i = 0; i < other->flows->len; i++)
        g_ptr_array_add(sum->flows, flow_graph_ref(other->flows->pdata[i]));
    sum->lacks_flow |= other->lacks_flow;
    return agree;
}

static int compare_functions(gconstpointer a, gconstpointer b)
{
    uint64_t first = ((const struct counted_function *)a)->address,
             second = ((const struct counted_function *)b)->address;
    return COMPARE(first, second);
}

static void drop_blocks(GArray *blocks, const GArray *functions)
{
    const struct counted_function *dropped = (const void *)functions->data;
    guint kept = 0;
    for (guint i = 0, j = 0; i < blocks->len; i++) {
        struct counted_block block = g_array_index(blocks, struct counted_block, i);
        while (j < functions->len && dropped[j].address + dropped[j].size <= block.address)
            j++;
        if (j == functions->len || block.address < dropped[j].address)
            g_array_index(blocks, struct counted_block, kept++) = block;
    }
    g_array_set_size(blocks, kept);
}

void module_counts_withdraw(struct module_counts *counts, GArray *functions)
{
    if (!functions->len)
        return;
    g_array_sort(functions, compare_functions);
    drop_blocks(counts->blocks, functions);
    for (guint i = 0; i < counts->flows->len; i++)
        flow_graph_keep_only(counts->flows->pdata[i], counts->blocks);
    /* The sort is stable, so a withdrawn function comes after its measured self, and replaces it. */
    GArray *all = g_array_append_vals(counts->functions, functions->data, functions->len);
    g_array_sort(all, compare_functions);
    struct counted_function *items = (void *)all->data;
    guint kept = 0;
    for (guint i = 0; i < all->len; i++)
        if (i + 1 == all->len || items[i + 1].address != items[i].address)
            items[kept++] = items[i];
    g_array_set_size(all, kept);
}
