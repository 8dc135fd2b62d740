#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "recorder/base/random.h"
#include "recorder/heap/sampling.h"

enum { INTERVAL = 1 << 20, DRAWS = 400000, BLOCKS = 100000 };

static void test_gap_is_minus_the_logarithm_times_the_interval(void **state)
{
    (void)state;
    assert_int_equal(sampling_gap(1000000, UINT64_C(1) << 63), 693148);
    assert_int_equal(sampling_gap(1000000, UINT64_MAX / 10), 2302586);
    assert_int_equal(sampling_gap(1000000, UINT64_MAX), 1);
    assert_int_equal(sampling_gap(1000000, 0), 44361420);
    assert_int_equal(sampling_gap(INT64_MAX, 0), INT64_MAX);
}

static unsigned count_picks(size_t size)
{
    unsigned picks = 0;
    for (unsigned i = 0; i < DRAWS; i++)
        picks += !sampling_skips(size) && sampling_picks(size);
    return picks;
}

/* The seed is fixed, as no image has started. The bounds are four standard deviations wide. */
static void test_chance_of_a_pick_follows_the_size(void **state)
{
    (void)state;
    sampling_interval = INTERVAL;
    assert_in_range(count_picks(INTERVAL / 128), 3113 - 222, 3113 + 222);
    assert_in_range(count_picks(INTERVAL), 252848 - 1220, 252848 + 1220);
    assert_int_equal(count_picks(SIZE_MAX), DRAWS);
    sampling_interval = 4;
    sampling_countdown = 0;
    assert_in_range(count_picks(0), 88480 - 1050, 88480 + 1050);
}

static uintptr_t address_of(uint64_t number)
{
    return number < BLOCKS / 2 ? 16 + 16 * number : random_next(&number) >> 21 << 4;
}

static void test_each_picked_block_is_forgotten_once(void **state)
{
    (void)state;
    sampling_filters_frees = true;
    for (uint64_t i = 0; i < BLOCKS; i++)
        assert_true(sampling_remember(address_of(i), false));
    for (uint64_t i = 0; i < BLOCKS; i++) {
        assert_false(sampling_skips_free(address_of(i)));
        assert_false(sampling_forget(address_of(i), true));
        assert_true(sampling_forget(address_of(i), false));
        assert_false(sampling_forget(address_of(i), false));
    }
    for (uint64_t i = 0; i < BLOCKS; i++)
        assert_true(sampling_skips_free(address_of(i)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_gap_is_minus_the_logarithm_times_the_interval),
                                       cmocka_unit_test(test_chance_of_a_pick_follows_the_size),
                                       cmocka_unit_test(test_each_picked_block_is_forgotten_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
