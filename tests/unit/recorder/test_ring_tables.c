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

static void test_the_live_table_holds_its_capacity_at_any_spacing(void **state)
{
    (void)state;
    static const uint64_t spacings[] = {1, 8, 16, 48, 4096, 1 << 18, 1 << 21, UINT64_C(1) << 32};
    assert_true(live_table_start(1 << 20));
    for (size_t turn = 0; turn < sizeof spacings / sizeof *spacings; turn++) {
        for (uint32_t index = 0; index < live_table_capacity(); index++) {
            struct live_block block = {
                .size = (uint64_t)index << 20, .stack = index, .resets = CONTROL_COUNT_MASK};
            assert_int_equal(live_table_add(0x10000 + index * spacings[turn], &block), LIVE_TABLE_ADDED);
        }
        for (uint32_t index = 0; index < live_table_capacity(); index++) {
            struct live_block block;
            uint64_t address = 0x10000 + index * spacings[turn];
            assert_false(live_table_take(address, true, &block));
            assert_true(live_table_take(address, false, &block));
            assert_true(block.size == (uint64_t)index << 20 && block.stack == index &&
                        block.resets == CONTROL_COUNT_MASK);
            assert_false(live_table_take(address, false, &block));
        }
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_live_table_holds_its_capacity_at_any_spacing),
        cmocka_unit_test(test_weights_are_the_inverse_chance_of_being_sampled),
        cmocka_unit_test(test_control_counts_wrap_without_touching_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
