#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/read/coverage/layout_decode.h"
#include "decoder/read/coverage/module_counts.h"
#include "recorder/format/coverage_records.h"

#define BLOCK(size, flags) ((size) << BLOCK_SIZE_SHIFT | (flags))

static const uint64_t counters[] = {3, 4, 5};

/* A function at 16 whose first block branches to its third. */
static const uint8_t branching[] = {
    16,
    6,
    0,
    REFUSAL_NONE,
    3,
    BLOCK(2, BLOCK_ADDS_NEXT | BLOCK_ADDS_TAKEN),
    2,
    BLOCK(2, BLOCK_ADDS_COUNTER),
    BLOCK(2, BLOCK_ADDS_COUNTER),
};

/* NULL if the layout is refused. */
static struct module_counts *decode(const uint8_t *layout, size_t size, size_t counter_count)
{
    struct module_counts *counts = module_counts_new(NULL);
    struct error error;
    struct cursor cursor = cursor_over(layout, size, &error);
    if (!layout_decode(&cursor, counters, counter_count, counts))
        g_clear_pointer(&counts, module_counts_free);
    return counts;
}

static void assert_block(const struct module_counts *counts, guint position, uint64_t address, uint64_t count)
{
    const struct counted_block *block = &g_array_index(counts->blocks, struct counted_block, position);
    assert_int_equal(block->address, address);
    assert_int_equal(block->count, count);
}

static void test_block_without_counter_is_the_sum_of_later_ones(void **state)
{
    (void)state;
    struct module_counts *counts = decode(branching, sizeof branching, 2);
    assert_block(counts, 0, 16, 7);
    assert_block(counts, 2, 20, 4);
    assert_int_equal(g_array_index(counts->functions, struct counted_function, 0).entries, 7);
    module_counts_free(counts);
}

static void test_cut_layout_and_missing_counter_are_refused(void **state)
{
    (void)state;
    for (size_t size = 1; size < sizeof branching; size++)
        assert_null(decode(branching, size, 2));
    assert_null(decode(branching, sizeof branching, 1));
}

static void test_blocks_cut_differently_add_up_by_address(void **state)
{
    (void)state;
    static const uint8_t halves[] = {
        16, 6, 0, REFUSAL_NONE, 2, BLOCK(3, BLOCK_ADDS_COUNTER), BLOCK(3, BLOCK_ADDS_COUNTER)};
    struct module_counts *sum = decode(branching, sizeof branching, 2),
                         *other = decode(halves, sizeof halves, 2);
    assert_true(module_counts_add(sum, other));
    assert_block(sum, 0, 16, 10);
    assert_block(sum, 1, 18, 6);
    assert_block(sum, 2, 19, 7);
    assert_block(sum, 3, 20, 8);
    module_counts_free(sum);
    module_counts_free(other);
}

static void test_function_measured_in_one_process_only_is_told(void **state)
{
    (void)state;
    static const uint8_t refused[] = {16, 6, 0, REFUSAL_NO_ROOM, 0};
    struct module_counts *sum = decode(refused, sizeof refused, 0),
                         *other = decode(branching, sizeof branching, 2);
    assert_false(module_counts_add(sum, other));
    assert_null(g_array_index(sum->functions, struct counted_function, 0).not_measured);
    assert_block(sum, 0, 16, 7);
    module_counts_free(sum);
    module_counts_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_block_without_counter_is_the_sum_of_later_ones),
        cmocka_unit_test(test_cut_layout_and_missing_counter_are_refused),
        cmocka_unit_test(test_blocks_cut_differently_add_up_by_address),
        cmocka_unit_test(test_function_measured_in_one_process_only_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
