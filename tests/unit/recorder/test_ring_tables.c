#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "recorder/base/control_change.h"
#include "recorder/base/sample_weight.h"
#include "recorder/format/control_word.h"
#include "recorder/format/ring_records.h"
#include "recorder/heap/live_table.h"

/* Sizes, stacks and resets on both sides of what a small block's word holds. */
static struct live_block block_numbered(uint32_t index)
{
    return (struct live_block){.size = index % 5 ? index % (SMALL_SIZE_LIMIT + 9) : (uint64_t)index << 20,
                               .stack = index * 3,
                               .resets = index % 7 ? index % (SMALL_RESETS_LIMIT + 2) : CONTROL_COUNT_MASK,
                               .first_interval = index % 11 != 0};
}

static void check_capacity(bool has_small_blocks)
{
    static const uint64_t spacings[] = {
        1, 8, 16, 48, 4096, 1 << 18, 1 << 21, UINT64_C(1) << 32, UINT64_C(1) << 34};
    assert_true(live_table_start(1 << 20, has_small_blocks));
    for (size_t turn = 0; turn < sizeof spacings / sizeof *spacings; turn++) {
        for (uint32_t index = 0; index < live_table_capacity(); index++) {
            struct live_block block = block_numbered(index);
            assert_int_equal(live_table_add(0x10000 + index * spacings[turn], &block), LIVE_TABLE_ADDED);
        }
        for (uint32_t index = 0; index < live_table_capacity(); index++) {
            struct live_block block, added = block_numbered(index);
            uint64_t address = 0x10000 + index * spacings[turn];
            assert_false(live_table_take(address, true, &block));
            assert_true(live_table_take(address, false, &block));
            assert_true(block.size == added.size && block.stack == added.stack &&
                        block.resets == added.resets && block.first_interval == added.first_interval);
            assert_false(live_table_take(address, false, &block));
        }
    }
}

static void test_the_live_table_holds_its_capacity_at_any_spacing(void **state)
{
    (void)state;
    check_capacity(false);
    check_capacity(true);
}

static void test_a_small_block_s_address_follows_from_its_word(void **state)
{
    (void)state;
    static const uint64_t addresses[] = {8, 0x1234560, 0x55aa12345678, 0x7ffffffffff0, SMALL_ADDRESSES};
    assert_true(live_table_start(1 << 20, true));
    const struct small_blocks *table = &live_tables.small;
    const struct live_block block = {.stack = (uint32_t)table->last_index, .first_interval = true};
    for (size_t turn = 0; turn < sizeof addresses / sizeof *addresses; turn++) {
        uint64_t address = addresses[turn], index = small_blocks_home(table, address);
        assert_true(live_table_add_small(address, &block, 0));
        assert_int_equal(small_blocks_address(table, index, table->words[index]), address);
        assert_true(live_table_take_small(address));
    }
}

/* Else a block that was freed unseen would stay in the general table when its address is used again. */
static void test_an_empty_home_shows_that_a_block_has_spilled(void **state)
{
    (void)state;
    assert_true(live_table_start(1 << 20, true));
    struct live_block taken, block = {.size = 8, .stack = 1, .first_interval = true};
    live_table_add(0x1000, &block);
    live_table_add(0x1008, &block);
    assert_true(live_table_take(0x1000, false, &taken));
    assert_false(live_table_add_small(0x1008, &block, 0));
    assert_true(live_table_take(0x1008, false, &taken));
    assert_true(live_table_add_small(0x1008, &block, 0));
}

static void test_weights_are_the_inverse_chance_of_being_sampled(void **state)
{
    (void)state;
    assert_true(sample_weight(100, 0) == 1 && sample_weight(1 << 30, 4096) == 1);
    assert_true(__builtin_fabs(sample_weight(4096, 4096) - 1.5819767068693265) < 1e-12);
    assert_true(__builtin_fabs(sample_weight(0, 1 << 19) - 524288.500000159) < 1e-6);
}

static void test_control_counts_wrap_without_touching_the_state(void **state)
{
    (void)state;
    uint64_t last = CONTROL_STOPPED | (uint64_t)CONTROL_COUNT_MASK << CONTROL_RESETS_SHIFT |
                    (uint64_t)CONTROL_COUNT_MASK << CONTROL_CHANGES_SHIFT;
    assert_int_equal(control_after(control_after(last, ACTION_RESET), ACTION_START), CONTROL_RECORDING);
    assert_int_equal(control_after(last, ACTION_STOP), last);
}

static void test_close_blocks_get_words_of_their_own_but_never_in_a_table_in_use(void **state)
{
    struct live_block taken, block = {.size = 8, .stack = 1, .first_interval = true};
    assert_true(live_table_start(1 << 20, true));
    live_table_add(0x1010, &block);
    live_table_expect_close_blocks();
    assert_true(live_table_take(0x1010, false, &taken));
    assert_true(live_table_start(1 << 20, true));
    for (uint64_t address = 0x10000; address < 0x20000; address += 8)
        assert_true(live_table_add_small(address, &block, 0));
    test_a_small_block_s_address_follows_from_its_word(state);
    check_capacity(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_live_table_holds_its_capacity_at_any_spacing),
        cmocka_unit_test(test_a_small_block_s_address_follows_from_its_word),
        cmocka_unit_test(test_an_empty_home_shows_that_a_block_has_spilled),
        cmocka_unit_test(test_close_blocks_get_words_of_their_own_but_never_in_a_table_in_use),
        cmocka_unit_test(test_weights_are_the_inverse_chance_of_being_sampled),
        cmocka_unit_test(test_control_counts_wrap_without_touching_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
