#include "decoder/analysis/heap/heap_ranges.h"

#include "decoder/base/compare.h"

static int compare_addresses(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    uint64_t first = ((const struct heap_block *)a)->address;
    uint64_t second = ((const struct heap_block *)b)->address;
    return COMPARE(first, second);
}

static uint64_t end_of(uint64_t address, uint64_t size)
{
    return address + MIN(size, UINT64_MAX - address);
}

static struct heap_block part_of(struct heap_block range, uint64_t start, uint64_t end)
{
    range.address = start;
    range.size = end - start;
    return range;
}

void heap_ranges_deinit(struct heap_ranges *ranges)
{
    if (ranges->tree)
        g_tree_destroy(ranges->tree);
    *ranges = (struct heap_ranges){0};
}

void heap_ranges_add(struct heap_ranges *ranges, const struct heap_block *range)
{
    if (end_of(range->address, range->size) == range->address)
        return;
    if (!ranges->tree)
        ranges->tree = g_tree_new_full(compare_addresses, NULL, g_free, NULL);
    g_tree_insert(ranges->tree, g_memdup2(range, sizeof *range), NULL);
    ranges->bytes += range->size;
}

void heap_ranges_visit(const struct heap_ranges *ranges, heap_block_visitor *visit, void *context)
{
    for (GTreeNode *node = ranges->tree ? g_tree_node_last(ranges->tree) : NULL; node;
         node = g_tree_node_previous(node))
        visit(context, g_tree_node_key(node));
}

static const struct heap_block *last_overlap(const struct heap_ranges *ranges, uint64_t start, uint64_t end)
{
    if (!ranges->tree || start == end)
        return NULL;
    GTreeNode *after = g_tree_lower_bound(ranges->tree, &(struct heap_block){.address = end});
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(ranges->tree);
    const struct heap_block *range = node ? g_tree_node_key(node) : NULL;
    return range && end_of(range->address, range->size) > start ? range : NULL;
}

void heap_ranges_cut(struct heap_ranges *ranges, uint64_t address, uint64_t size, heap_range_handler *handler,
                     void *context)
{
    uint64_t end = end_of(address, size);
    for (const struct heap_block *found; (found = last_overlap(ranges, address, end));) {
        struct heap_block range = *found;
        g_tree_remove(ranges->tree, &range);
        ranges->bytes -= range.size;

        uint64_t range_end = end_of(range.address, range.size);
        uint64_t cut_start = MAX(range.address, address), cut_end = MIN(range_end, end);
        struct heap_block before = part_of(range, range.address, cut_start);
        struct heap_block cut = part_of(range, cut_start, cut_end);
        struct heap_block after = part_of(range, cut_end, range_end);
        heap_ranges_add(ranges, &before);
        heap_ranges_add(ranges, &after);
        handler(context, &cut, (before.size > 0) + (after.size > 0) - 1);
    }
}
