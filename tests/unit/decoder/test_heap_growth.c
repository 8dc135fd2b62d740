/* What growth says of single programs. test_growth_rates.c has how often it errs on many. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "tests/unit/decoder/made_program.h"

#define SHAPE(name, blocks)               \
    static double name(struct moment now) \
    {                                     \
        return (blocks);                  \
    }

SHAPE(steady_leak, 500 * now.position)
SHAPE(main_work, 2 * PROGRAM_STEPS * now.position)
SHAPE(late_leak, fmax(0, 2000 * (now.position - 0.8)))
SHAPE(late_leak_on_a_cache, 1000 * MIN(now.position * 10, 1) + fmax(0, 1000 * (now.position - 0.6)))
SHAPE(leak_on_top_of_a_cache, 5000 * MIN(now.position * 5, 1) + 100 * now.position)
SHAPE(drifting_cache, 5000 * MIN(now.position * 5, 1) + 30 * now.position)
SHAPE(doubling, exp2(ceil(log2(1 + now.position * 3000))))
SHAPE(table_of_a_cache, exp2(ceil(log2(1 + MIN(now.position, 0.8) * 3000))))
SHAPE(early_cache, 2000 * MIN(now.position * 4, 1))
SHAPE(large_cache, 8000 * MIN(now.position * 4, 1))
SHAPE(late_cache, 2000 * MIN(now.position, 0.8))
SHAPE(ten_batches, fmod(now.position * 10, 1) * 1000)
SHAPE(draining, 500 * (1 - now.position))

/* Unless the test says otherwise, the program frees three blocks a step, and takes a millisecond for it. */
static struct heap_growth growth_in(struct made_program program)
{
    program.churn = program.churn ? program.churn : 3;
    program.step_ns = program.step_ns ? program.step_ns : MILLISECOND;
    return made_program_run(&program, 1);
}

static struct heap_growth growth_without_churn(struct made_program program)
{
    return made_program_run(&program, 1);
}

#define GROWTH(...) growth_in((struct made_program){__VA_ARGS__})
#define BARE_GROWTH(...) growth_without_churn((struct made_program){__VA_ARGS__})
#define assert_warning(growth) assert_true(heap_growth_is_warning(growth))
#define assert_no_growth(growth) assert_true((growth).bytes == 0)

static void assert_near(double value, double expected)
{
    assert_in_range((uint64_t)value, (uint64_t)(0.93 * expected), (uint64_t)(1.07 * expected));
}

static void test_a_late_leak_has_its_start_gain_and_pace(void **state G_GNUC_UNUSED)
{
    struct heap_growth growth = GROWTH(.subject = late_leak);
    assert_warning(growth);
    assert_in_range(growth.since, 2380 * MILLISECOND, 2420 * MILLISECOND);
    assert_near(growth.bytes, 400 * PROGRAM_BLOCK_SIZE);
    assert_near(growth.per_second, 400 * PROGRAM_BLOCK_SIZE / 0.6);
}

static void test_a_cache_on_the_same_stack_is_no_part_of_the_rise(void **state G_GNUC_UNUSED)
{
    struct heap_growth growth = GROWTH(.subject = late_leak_on_a_cache);
    assert_near((double)growth.since, 1800 * MILLISECOND);
    assert_near(growth.bytes, 400 * PROGRAM_BLOCK_SIZE);
    growth = GROWTH(.subject = leak_on_top_of_a_cache);
    assert_near((double)growth.since, 600 * MILLISECOND);
    assert_near(growth.bytes, 80 * PROGRAM_BLOCK_SIZE);
    assert_no_growth(GROWTH(.subject = drifting_cache));
}

static void test_a_leak_grows_however_the_run_goes(void **state G_GNUC_UNUSED)
{
    assert_warning(GROWTH(.subject = steady_leak, .is_uneven = true));
    assert_warning(GROWTH(.subject = steady_leak, .step_ns = 1000, .ended = ENDED_EXIT));
    assert_warning(GROWTH(.subject = steady_leak, .step_ns = 1000, .wait_ns = 2000 * MILLISECOND));
    assert_warning(GROWTH(.subject = steady_leak, .summarised_part = 0.9, .is_uneven = true));
    assert_true(GROWTH(.subject = steady_leak, .idle_share = 2).until_idle);
}

static void test_what_a_timer_leaks_grows_after_a_second(void **state G_GNUC_UNUSED)
{
    assert_warning(BARE_GROWTH(.subject = steady_leak, .step_ns = MILLISECOND, .ended = ENDED_RUNNING));
    assert_no_growth(
        BARE_GROWTH(.subject = steady_leak, .step_ns = MILLISECOND / 10, .ended = ENDED_RUNNING));
}

static void test_leaking_every_block_grows_through_a_last_stall_but_not_a_rest(void **state G_GNUC_UNUSED)
{
    assert_warning(BARE_GROWTH(.subject = main_work, .step_ns = MILLISECOND, .idle_share = 0.05,
                               .ended = ENDED_RUNNING));
    assert_no_growth(
        BARE_GROWTH(.subject = main_work, .step_ns = MILLISECOND, .idle_share = 0.3, .ended = ENDED_RUNNING));
}

static void test_what_is_freed_at_the_end_grew_and_is_no_warning(void **state G_GNUC_UNUSED)
{
    struct heap_growth growth = GROWTH(.subject = steady_leak, .frees_at_the_end = true, .ended = ENDED_EXIT);
    assert_near(growth.bytes, 500 * PROGRAM_BLOCK_SIZE);
    assert_int_equal(growth.doubt, GROWTH_FREED);
}

static void test_what_a_running_program_has_freed_does_not_grow(void **state G_GNUC_UNUSED)
{
    assert_no_growth(
        GROWTH(.subject = steady_leak, .frees_at_the_end = true, .idle_share = 4, .ended = ENDED_RUNNING));
}

static void test_building_a_result_is_no_warning(void **state G_GNUC_UNUSED)
{
    assert_no_growth(GROWTH(.subject = main_work, .churn = 1, .step_ns = 3000, .ended = ENDED_EXIT));
    assert_no_growth(GROWTH(.subject = main_work, .churn = 1, .frees_at_the_end = true, .ended = ENDED_EXIT));
    assert_int_equal(GROWTH(.subject = main_work, .churn = 1, .ended = ENDED_EXIT).doubt, GROWTH_BUILDING);
    assert_warning(GROWTH(.subject = main_work, .churn = 1, .ended = ENDED_RUNNING));
}

static void test_a_program_that_reaches_new_code_gets_no_warning(void **state G_GNUC_UNUSED)
{
    assert_no_growth(GROWTH(.subject = steady_leak, .new_stacks = 100, .ended = ENDED_EXIT));
    assert_int_equal(GROWTH(.subject = steady_leak, .new_stacks = 100, .ended = ENDED_RUNNING).doubt,
                     GROWTH_WARMING_UP);
}

static void test_filling_and_then_sleeping_is_no_growth(void **state G_GNUC_UNUSED)
{
    assert_no_growth(BARE_GROWTH(.subject = steady_leak, .step_ns = MILLISECOND, .idle_share = 1));
    assert_no_growth(GROWTH(.subject = steady_leak, .idle_share = 20));
}

static void test_a_leak_under_load_grows_after_a_long_rest(void **state G_GNUC_UNUSED)
{
    assert_warning(GROWTH(.subject = steady_leak, .neighbour = large_cache, .churn = 9, .idle_share = 50));
    assert_warning(GROWTH(.subject = steady_leak, .wait_ns = 5000 * MILLISECOND, .idle_share = 50));
}

static void test_batches_do_not_grow_wherever_a_rings_events_begin(void **state G_GNUC_UNUSED)
{
    for (int percent = 50; percent < 100; percent++)
        assert_no_growth(GROWTH(.subject = ten_batches, .summarised_part = percent / 100.0));
}

static void test_taking_over_another_lines_cache_is_no_growth(void **state G_GNUC_UNUSED)
{
    assert_no_growth(GROWTH(.subject = steady_leak, .neighbour = draining));
}

static void test_a_doubling_buffer_grows_unless_it_is_a_caches_table(void **state G_GNUC_UNUSED)
{
    assert_true(GROWTH(.subject = doubling, .neighbour = early_cache, .is_one_buffer = true).by_doubling);
    assert_no_growth(GROWTH(.subject = table_of_a_cache, .neighbour = late_cache, .is_one_buffer = true));
}

static void test_a_slow_realloc_gives_nothing_back(void **state G_GNUC_UNUSED)
{
    assert_warning(GROWTH(.subject = doubling, .is_one_buffer = true, .reallocates_slowly = true));
    assert_warning(GROWTH(.subject = steady_leak, .is_one_buffer = true, .reallocates_slowly = true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_late_leak_has_its_start_gain_and_pace),
        cmocka_unit_test(test_a_cache_on_the_same_stack_is_no_part_of_the_rise),
        cmocka_unit_test(test_a_leak_grows_however_the_run_goes),
        cmocka_unit_test(test_what_a_timer_leaks_grows_after_a_second),
        cmocka_unit_test(test_leaking_every_block_grows_through_a_last_stall_but_not_a_rest),
        cmocka_unit_test(test_what_is_freed_at_the_end_grew_and_is_no_warning),
        cmocka_unit_test(test_what_a_running_program_has_freed_does_not_grow),
        cmocka_unit_test(test_building_a_result_is_no_warning),
        cmocka_unit_test(test_a_program_that_reaches_new_code_gets_no_warning),
        cmocka_unit_test(test_filling_and_then_sleeping_is_no_growth),
        cmocka_unit_test(test_a_leak_under_load_grows_after_a_long_rest),
        cmocka_unit_test(test_batches_do_not_grow_wherever_a_rings_events_begin),
        cmocka_unit_test(test_taking_over_another_lines_cache_is_no_growth),
        cmocka_unit_test(test_a_doubling_buffer_grows_unless_it_is_a_caches_table),
        cmocka_unit_test(test_a_slow_realloc_gives_nothing_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
