#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "tests/unit/decoder/made_recording.h"

enum { STEPS = 3000, SEEDS = 30, CHURN = 1, CACHE = 2, SUBJECT = 3, BLOCK_SIZE = 100 };

#define MILLISECOND UINT64_C(1000000)

/* How many blocks a line holds at `position`, from 0 to 1, given how many it held a step before. */
typedef double shape(double position, double before, GRand *random);

struct run {
    shape *subject, *cache; /* `cache` may be NULL */
    uint64_t step_ns;
    uint64_t more_churn; /* blocks a step */
    uint64_t fill_ms;    /* spent filling a cache before the work */
    bool has_no_churn, frees_at_exit, is_one_buffer, is_uneven, reallocates_slowly;
    bool is_ring, slows_down;
    double idle_share; /* of the working time, added at the end */
};

static void hold(struct made_recording *made, uint32_t stack, uint64_t *held, uint64_t wanted)
{
    for (; *held < wanted; ++*held)
        made_add(made, EVENT_ALLOCATION, stack, (uint64_t)stack << 32 | *held, BLOCK_SIZE);
    while (*held > wanted)
        made_add(made, EVENT_FREE, stack, (uint64_t)stack << 32 | --*held, 0);
}

static void resize(struct made_recording *made, uint64_t *held, uint64_t wanted, uint64_t delay_ns)
{
    if (*held == wanted)
        return;
    made_add(made, EVENT_FREE, SUBJECT, 1, 0);
    made->now += delay_ns;
    made_add(made, EVENT_ALLOCATION, SUBJECT, 1, wanted * BLOCK_SIZE)->flags = EVENT_REALLOCATION;
    *held = wanted;
}

static void play(struct made_recording *made, const struct run *run, GRand *random)
{
    uint64_t held[SUBJECT + 1] = {0}, clock = 0;
    for (; clock < run->fill_ms * MILLISECOND; made->now = clock += MILLISECOND)
        made_add(made, EVENT_ALLOCATION, CACHE, clock + 16, BLOCK_SIZE);
    double slowness = 1;
    for (int step = 0; step < STEPS; step++) {
        if (run->is_uneven && step % 500 == 0)
            slowness = g_rand_double_range(random, 1, 3);
        if (run->slows_down && step == STEPS * 4 / 5)
            slowness = 3;
        clock += (uint64_t)(slowness * (double)run->step_ns);
        made->now = clock - clock % MILLISECOND;
        double position = (double)step / STEPS;
        hold(made, CHURN, &held[CHURN], run->has_no_churn ? 0 : 3 + run->more_churn);
        hold(made, CHURN, &held[CHURN], 0);
        hold(made, CACHE, &held[CACHE],
             run->cache ? (uint64_t)run->cache(position, (double)held[CACHE], random) : 0);
        uint64_t wanted = (uint64_t)run->subject(position, (double)held[SUBJECT], random);
        uint64_t delay_ns = run->reallocates_slowly && held[SUBJECT] != wanted ? 20 * MILLISECOND : 0;
        clock += delay_ns;
        if (run->is_one_buffer)
            resize(made, &held[SUBJECT], wanted, delay_ns);
        else
            hold(made, SUBJECT, &held[SUBJECT], wanted);
    }
    made->now += (uint64_t)(run->idle_share * (double)clock);
    while (run->frees_at_exit && held[SUBJECT] > 0) {
        hold(made, SUBJECT, &held[SUBJECT], held[SUBJECT] - 1);
        made->now += run->step_ns;
    }
}

/* In how many of the seeds the subject is found to grow. */
static int times_growing(struct run run)
{
    int times = 0;
    run.step_ns = run.step_ns ? run.step_ns : MILLISECOND;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct made_recording made;
        made_init(&made, SUBJECT);
        made_process(&made, 0)->events_from = run.is_ring ? MILLISECOND : 0;
        play(&made, &run, random);
        struct growth_judge *judge = growth_judge_new(made_profile(&made, NULL));
        times += growth_of_site(judge, made_site(&made, SUBJECT)).bytes > 0;
        growth_judge_free(judge);
        made_deinit(&made);
    }
    return times;
}

#define SHAPE(name, blocks)                                                        \
    static double name(double position G_GNUC_UNUSED, double before G_GNUC_UNUSED, \
                       GRand *random G_GNUC_UNUSED)                                \
    {                                                                              \
        return (blocks);                                                           \
    }

SHAPE(steady_leak, 500 * position)
SHAPE(main_work, 2 * STEPS * position)
SHAPE(leak_until_the_clean_up, 500 * position - (position > 0.9995 ? 100 : 0))
SHAPE(rare_leak, before + (g_rand_double(random) < 40.0 / STEPS))
SHAPE(late_leak, fmax(0, 500 * (position - 0.5)))
SHAPE(leak_in_bursts, 50 * floor(position * 10 + 0.5))
SHAPE(leak_among_buffers, 500 * position + g_rand_int_range(random, 0, 8))
SHAPE(leak_on_top_of_a_cache, 5000 * MIN(position * 5, 1) + 100 * position)
SHAPE(doubling, exp2(ceil(log2(1 + position * 3000))))
SHAPE(table_of_a_cache, exp2(ceil(log2(1 + MIN(position, 0.8) * 3000))))
SHAPE(early_cache, 2000 * MIN(position * 4, 1))
SHAPE(large_cache, 8000 * MIN(position * 4, 1))
SHAPE(late_cache, 2000 * MIN(position, 0.8))
SHAPE(random_cache, before + (g_rand_double(random) < 1 - before / 600))
SHAPE(slow_random_cache, before + (g_rand_double(random) < 1 - before / 1200))
SHAPE(wandering_cache,
      fmax(0, before + (before < 500 ? 5 : 0) + g_rand_int_range(random, -2, 3) - (before > 600)))
SHAPE(sawtooth, fmod(position * 5.9, 1) * 300)
SHAPE(two_batches, fmod(position * 1.99, 1) * 300)
SHAPE(draining, 500 * (1 - position))
SHAPE(wandering_queue, fmax(0, before + g_rand_int_range(random, -1, 2)))
SHAPE(last_phase, fmax(0, 2000 * (position - 0.8)))

static void test_leaks_of_many_shapes_grow(void **state G_GNUC_UNUSED)
{
    shape *const leaks[] = {steady_leak, late_leak, leak_in_bursts, leak_among_buffers,
                            leak_on_top_of_a_cache};
    for (size_t index = 0; index < G_N_ELEMENTS(leaks); index++)
        assert_int_equal(times_growing((struct run){.subject = leaks[index], .cache = early_cache}), SEEDS);
    assert_in_range(times_growing((struct run){.subject = rare_leak}), SEEDS * 9 / 10, SEEDS);
}

static void test_caches_and_buffers_do_not_grow(void **state G_GNUC_UNUSED)
{
    shape *const others[] = {early_cache, late_cache,  random_cache, wandering_cache,
                             sawtooth,    two_batches, last_phase};
    for (size_t index = 0; index < G_N_ELEMENTS(others); index++) {
        assert_int_equal(times_growing((struct run){.subject = others[index]}), 0);
        assert_int_equal(times_growing((struct run){.subject = others[index], .is_uneven = true}), 0);
    }
    /* By chance, these two sometimes do rise steadily to the end. */
    assert_in_range(times_growing((struct run){.subject = wandering_queue}), 0, 1);
    assert_in_range(times_growing((struct run){.subject = slow_random_cache, .is_uneven = true}), 0, 1);
}

static void test_a_leak_grows_however_the_run_goes(void **state G_GNUC_UNUSED)
{
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .frees_at_exit = true}), SEEDS);
    assert_int_equal(times_growing((struct run){
                         .subject = leak_until_the_clean_up, .frees_at_exit = true, .idle_share = 0.02}),
                     SEEDS);
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .idle_share = 2}), SEEDS);
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .is_uneven = true}), SEEDS);
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .has_no_churn = true}), SEEDS);
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .step_ns = 1000}), SEEDS);
}

static void test_in_a_ring_a_leak_grows_as_the_work_slows_and_a_cache_does_not(void **state G_GNUC_UNUSED)
{
    struct run run = {.subject = steady_leak, .is_ring = true, .slows_down = true};
    assert_int_equal(times_growing(run), SEEDS);
    shape *const others[] = {early_cache, late_cache, random_cache, sawtooth};
    for (size_t index = 0; index < G_N_ELEMENTS(others); index++) {
        run.subject = others[index];
        assert_int_equal(times_growing(run), 0);
    }
}

static void test_filling_and_then_sleeping_is_no_growth(void **state G_GNUC_UNUSED)
{
    assert_int_equal(
        times_growing((struct run){.subject = steady_leak, .has_no_churn = true, .idle_share = 1}), 0);
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .idle_share = 20}), 0);
}

static void test_taking_over_another_lines_cache_is_no_growth(void **state G_GNUC_UNUSED)
{
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .cache = draining}), 0);
}

static void test_a_leak_grows_in_brief_work_after_a_long_fill(void **state G_GNUC_UNUSED)
{
    assert_int_equal(times_growing((struct run){.subject = steady_leak, .step_ns = 1000, .fill_ms = 2000}),
                     SEEDS);
}

static void test_a_doubling_buffer_grows_unless_it_is_a_caches_table(void **state G_GNUC_UNUSED)
{
    assert_int_equal(
        times_growing((struct run){.subject = doubling, .cache = early_cache, .is_one_buffer = true}), SEEDS);
    assert_int_equal(
        times_growing((struct run){.subject = table_of_a_cache, .cache = late_cache, .is_one_buffer = true}),
        0);
}

static void test_a_slow_realloc_gives_nothing_back(void **state G_GNUC_UNUSED)
{
    assert_int_equal(
        times_growing((struct run){.subject = doubling, .is_one_buffer = true, .reallocates_slowly = true}),
        SEEDS);
}

static void test_a_table_that_was_filled_used_and_freed_does_not_grow(void **state G_GNUC_UNUSED)
{
    struct run run = {.subject = main_work, .idle_share = 2};
    assert_int_equal(times_growing(run), SEEDS);
    run.frees_at_exit = true;
    assert_int_equal(times_growing(run), 0);
}

static void test_a_leak_under_load_grows_after_a_long_rest_but_a_start_up_does_not(void **state G_GNUC_UNUSED)
{
    struct run run = {.subject = steady_leak, .more_churn = 6, .idle_share = 50};
    assert_int_equal(times_growing(run), 0);
    run.cache = large_cache;
    assert_int_equal(times_growing(run), SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_leaks_of_many_shapes_grow),
        cmocka_unit_test(test_caches_and_buffers_do_not_grow),
        cmocka_unit_test(test_a_leak_grows_however_the_run_goes),
        cmocka_unit_test(test_in_a_ring_a_leak_grows_as_the_work_slows_and_a_cache_does_not),
        cmocka_unit_test(test_filling_and_then_sleeping_is_no_growth),
        cmocka_unit_test(test_taking_over_another_lines_cache_is_no_growth),
        cmocka_unit_test(test_a_leak_grows_in_brief_work_after_a_long_fill),
        cmocka_unit_test(test_a_doubling_buffer_grows_unless_it_is_a_caches_table),
        cmocka_unit_test(test_a_leak_under_load_grows_after_a_long_rest_but_a_start_up_does_not),
        cmocka_unit_test(test_a_slow_realloc_gives_nothing_back),
        cmocka_unit_test(test_a_table_that_was_filled_used_and_freed_does_not_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
