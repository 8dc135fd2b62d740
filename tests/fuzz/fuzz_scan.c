/* Takes the input's thirds as a scan's facts, pointers and blocks. Each of the process's blocks must get a
 * verdict. */
#include <stdlib.h>

#include "decoder/analysis/leaks/held_blocks.h"
#include "decoder/analysis/leaks/lost_blocks.h"
#include "decoder/analysis/leaks/unknown_blocks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void judge(struct block_graph *graph)
{
    const struct block_set *set = graph->set;
    g_autofree uint8_t *kinds = g_new0(uint8_t, set->count + 1);
    g_autofree uint32_t *details = g_new(uint32_t, set->count + 1);
    struct verdicts verdicts = {kinds, details};
    block_graph_build(graph);
    g_array_unref(held_blocks_find(graph, &verdicts, true));
    lost_blocks_find(graph, &verdicts);
    for (uint32_t block = 0; block < set->count; block++)
        if ((block_set_at(set, block).origin == BLOCK_OWN && kinds[block] == BLOCK_UNREACHED) ||
            (kinds[block] == BLOCK_INDIRECT && kinds[details[block]] != BLOCK_LOST &&
             kinds[details[block]] != BLOCK_LOST_IN_CYCLE))
            abort();
    block_graph_deinit(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_scan *scan = memory_scan_new();
    for (size_t section = 0; size > 0 && section < SCAN_SECTION_COUNT; section++)
        g_string_append_len(scan->sections[section], (const char *)data + size / 3 * section,
                            (gssize)(size / 3));
    struct interned interned;
    struct problems problems;
    struct scanned_memory memory;
    struct block_set set = {.slack = size % 3};
    interned_init(&interned);
    problems_init(&problems);
    struct symbols *symbols = symbols_open(NULL, &problems);
    scanned_memory_init(&memory, scan, &interned);
    struct cursor cursor = scan_cursor(scan->sections[SECTION_BLOCKS]);
    for (struct scanned_block block = {0}; scan_next_block(&cursor, &block);)
        block_set_add(&set, (struct set_block){.address = block.address,
                                               .size = block.size & BLOCK_MAX_SIZE,
                                               .is_pool = block.flags & SCAN_BLOCK_IS_POOL});
    block_set_index(&set);
    unknown_blocks_add(&set, &memory);
    judge(&(struct block_graph){.set = &set,
                                .memory = &memory,
                                .interned = &interned,
                                .symbols = symbols,
                                .may_have_collector = size % 2});
    block_set_deinit(&set);
    scanned_memory_deinit(&memory);
    symbols_close(symbols);
    problems_deinit(&problems);
    interned_deinit(&interned);
    memory_scan_free(scan);
    return 0;
}
