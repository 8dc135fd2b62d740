/* The table of live blocks beside a plain tree that does the same. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/analysis/heap/heap_blocks.h"
#include "decoder/analysis/heap/heap_timeline.h"
#include "decoder/base/compare.h"

static int compare_addresses(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return COMPARE(((const struct heap_block *)a)->address, ((const struct heap_block *)b)->address);
}

static void require_same(const struct heap_block *a, const struct heap_block *b)
{
    assert_true(a->address == b->address && a->time == b->time && a->size == b->size && a->site == b->site &&
                a->thread == b->thread && a->interval == b->interval && a->is_counted == b->is_counted);
}

/* Mostly small. Else of any width, and often all ones or a power of two. */
static uint64_t number_of(GRand *random, int most_bits)
{
    int bits = g_rand_int_range(random, 0, g_rand_int(random) % 8 ? 4 : most_bits);
    return (UINT64_C(1) << bits) - g_rand_int(random) % 2;
}

static struct heap_block block_at(GRand *random, uint64_t address)
{
    return (struct heap_block){.address = address,
                               .time = number_of(random, 59),
                               .size = number_of(random, 48),
                               .site = g_rand_int(random) % 4 ? (uint32_t)number_of(random, 31) : NO_SITE,
                               .thread = (uint32_t)number_of(random, 32),
                               .interval = (uint16_t)number_of(random, 14),
                               .is_counted = g_rand_boolean(random)};
}

static void test_blocks_come_back_as_they_were_put_and_in_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GTree) model = g_tree_new_full(compare_addresses, NULL, g_free, NULL);
    struct heap_blocks blocks = {0};
    for (int round = 0; round < 300000; round++) {
        uint64_t address = (uint64_t)g_rand_int_range(random, 0, 100000) * (round % 16 ? 8 : 1);
        struct heap_block block = block_at(random, round % 5 ? address : ~address << round % 48), found;
        GTreeNode *known = g_tree_lookup_node(model, &block);
        bool is_put = round % 3 != 0;
        assert_int_equal(heap_blocks_get(&blocks, block.address, &found), known != NULL);
        assert_int_equal(is_put ? heap_blocks_put(&blocks, &block, &found)
                                : heap_blocks_take(&blocks, block.address, &found),
                         known != NULL);
        if (known)
            require_same(&found, g_tree_node_key(known));
        g_tree_remove(model, &block);
        if (is_put)
            g_tree_insert(model, g_memdup2(&block, sizeof block), NULL);
    }
    assert_true(heap_blocks_is_large(&blocks));
    assert_int_equal(blocks.count, g_tree_nnodes(model));
    struct heap_blocks_walk walk;
    struct heap_block block;
    heap_blocks_walk_init(&walk, &blocks);
    for (GTreeNode *node = g_tree_node_first(model); node; node = g_tree_node_next(node)) {
        assert_true(heap_blocks_walk_next(&walk, &block));
        require_same(&block, g_tree_node_key(node));
    }
    assert_false(heap_blocks_walk_next(&walk, &block));
    heap_blocks_walk_deinit(&walk);
    heap_blocks_deinit(&blocks);
}

static void test_slots_follow_the_live_blocks_of_a_heap_that_moves(void **state G_GNUC_UNUSED)
{
    enum { LIVE = 300000, STRIDE = 48 };
    struct heap_blocks blocks = {0};
    struct heap_block old;
    for (uint64_t index = 0; index < 8 * LIVE; index++) {
        assert_false(heap_blocks_put(&blocks, &(struct heap_block){.address = index * STRIDE}, &old));
        if (index >= LIVE)
            assert_true(heap_blocks_take(&blocks, (index - LIVE) * STRIDE, &old));
        assert_true(blocks.slot_count < 3 * LIVE);
    }
    heap_blocks_shrink(&blocks);
    assert_true(blocks.slot_count < LIVE * 9 / 8);
    for (uint64_t index = 7 * LIVE; index < 8 * LIVE; index++) {
        assert_false(heap_blocks_get(&blocks, index * STRIDE + 1, &old));
        assert_true(heap_blocks_put(&blocks, &(struct heap_block){.address = index * STRIDE}, &old));
    }
    heap_blocks_deinit(&blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blocks_come_back_as_they_were_put_and_in_order),
        cmocka_unit_test(test_slots_follow_the_live_blocks_of_a_heap_that_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
