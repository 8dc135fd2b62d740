/* The error rates of growth, on synthetic programs. Each seed draws a shape's figures and the way that its
 * program runs. Time is made up too, so the rates are the same on every machine.
 *
 * Usage: test_growth_rates [FIRST_SEED SEED_COUNT]. The model was tuned on seeds under 1,000. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdio.h>

#include "tests/unit/decoder/made_program.h"

static uint32_t first_seed = 1000, seed_count = 40;

static double between(double least, double most, double share)
{
    return least + (most - least) * share;
}

/* Whether something happens in this step that does so about `times` times in the run. */
static bool happens(struct moment now, double times)
{
    return g_rand_double(now.random) < times / PROGRAM_STEPS;
}

static double teeth(struct moment now, double count, double height)
{
    return fmod(now.position * count, 1) * height;
}

static double fill(struct moment now, double full_at, double blocks)
{
    return blocks * MIN(now.position / full_at, 1);
}

/* Each step asks for one of `keys` keys, at random. */
static double fill_at_random(struct moment now, double keys, double requests)
{
    return now.before + happens(now, requests * (1 - now.before / keys));
}

static double queue(struct moment now, double most)
{
    now.memory[0] += g_rand_int_range(now.random, -1, 2);
    return now.memory[0] = CLAMP(now.memory[0], 0, most);
}

static double batches(struct moment now, double count)
{
    return now.memory[0] = happens(now, count) ? 0 : now.memory[0] + 0.5;
}

static double high_water_mark(struct moment now)
{
    double request = -50 * log(1 - g_rand_double(now.random));
    return MAX(now.before, request);
}

static double capacity(double used, double factor)
{
    return 4 * pow(factor, ceil(log(1 + used) / log(factor)));
}

#define SHAPE(name, blocks)               \
    static double name(struct moment now) \
    {                                     \
        return (blocks);                  \
    }

SHAPE(steady, between(50, 2000, now.a) * now.position)
SHAPE(rare, now.before + happens(now, between(20, 100, now.a)))
SHAPE(late, between(500, 3000, now.b) * fmax(0, now.position - between(0.3, 0.85, now.a)))
SHAPE(few_steps, 100 * floor(now.position * between(4, 10, now.a) + now.b))
SHAPE(random_bursts, now.before + (happens(now, between(8, 30, now.a)) ? 40 : 0))
SHAPE(long_bursts, now.before + (teeth(now, between(4, 12, now.a), 1) < between(0.1, 0.5, now.b)))
SHAPE(accelerating, between(200, 2000, now.a) * pow(now.position, between(1.2, 2.5, now.b)))
SHAPE(with_churn, steady(now) + g_rand_int_range(now.random, 0, 8))
SHAPE(with_a_queue, between(300, 2000, now.a) * now.position + queue(now, between(5, 50, now.b)))
SHAPE(with_a_sawtooth, between(100, 1000, now.a) * now.position + teeth(now, between(8, 40, now.b), 300))
SHAPE(with_batches, between(500, 2000, now.a) * now.position + batches(now, between(30, 100, now.b)))
SHAPE(with_a_cache, steady(now) + fill(now, between(0.02, 0.35, now.b), 2000))
SHAPE(late_with_a_cache, late(now) + fill(now, 0.1, 1000))
SHAPE(doubling, capacity(between(300, 3000, now.a) * now.position, now.b < 0.5 ? 2 : 1.5))

SHAPE(warm_up, fill(now, between(0.01, 0.3, now.a), between(50, 2000, now.b)))
SHAPE(slow_cache, fill(now, between(0.3, 0.9, now.a), between(50, 2000, now.b)))
SHAPE(random_cache, fill_at_random(now, between(0.05, 0.4, now.a) * 3000, 3000))
SHAPE(small_cache,
      fill_at_random(now, between(10, 60, now.a), between(10, 60, now.a) * between(3, 10, now.b)))
SHAPE(logarithm, between(20, 300, now.a) * log(1 + now.position * between(30, 3000, now.b)))
SHAPE(square_root, between(100, 2000, now.a) * sqrt(now.position))
SHAPE(wandering_cache, warm_up(now) + queue(now, 100))
SHAPE(bounded_queue, queue(now, between(5, 50, now.a)))
SHAPE(random_walk, queue(now, INFINITY))
SHAPE(sawtooth, teeth(now, between(2, 40, now.a), between(50, 300, now.b)))
SHAPE(random_batches, batches(now, between(8, 60, now.a)))
SHAPE(cache_and_sawtooth, warm_up(now) + sawtooth(now))
SHAPE(waves, 100 - 100 * cos(2 * G_PI * (now.position * between(1.5, 8, now.a) + now.b)))
SHAPE(lazy_parts, 200 * ((now.position > now.a) + (now.position > now.b) + (now.position > now.a * now.b)))
SHAPE(spike, 1000 * fmax(0, 1 - fabs(now.position - between(0.2, 0.8, now.a)) / between(0.02, 0.15, now.b)))
SHAPE(draining, between(50, 2000, now.a) * (1 - now.position))
SHAPE(table_of_a_cache, capacity(slow_cache(now), 2))
SHAPE(result, between(1.5, 3, now.a) * PROGRAM_STEPS * now.position)

enum kind { SERVER, BUILDER, COMPILER };

struct entry {
    const char *name;
    struct made_program program;
    enum kind kind;
};

static const struct entry leaks[] = {
    {"steady", {.subject = steady}, SERVER},
    {"rare", {.subject = rare}, SERVER},
    {"starts late", {.subject = late}, SERVER},
    {"in a few steps", {.subject = few_steps}, SERVER},
    {"in random bursts", {.subject = random_bursts}, SERVER},
    {"in long bursts", {.subject = long_bursts}, SERVER},
    {"accelerating", {.subject = accelerating}, SERVER},
    {"on one stack with churn", {.subject = with_churn}, SERVER},
    {"on one stack with a queue", {.subject = with_a_queue}, SERVER},
    {"on one stack with a sawtooth", {.subject = with_a_sawtooth}, SERVER},
    {"on one stack with batches", {.subject = with_batches}, SERVER},
    {"on one stack with a cache", {.subject = with_a_cache}, SERVER},
    {"late, on one stack with a cache", {.subject = late_with_a_cache}, SERVER},
    {"beside a cache", {.subject = steady, .neighbour = random_cache}, SERVER},
    {"realloc", {.subject = steady, .is_one_buffer = true}, SERVER},
    {"realloc from two callers", {.subject = steady, .is_one_buffer = true, .has_two_callers = true}, SERVER},
    {"realloc that doubles", {.subject = doubling, .is_one_buffer = true}, SERVER},
};

static const struct entry healthy[] = {
    {"warm-up", {.subject = warm_up}, SERVER},
    {"cache that fills slowly", {.subject = slow_cache}, SERVER},
    {"cache of random keys", {.subject = random_cache}, SERVER},
    {"small cache of random keys", {.subject = small_cache}, SERVER},
    {"logarithm", {.subject = logarithm}, SERVER},
    {"square root", {.subject = square_root}, SERVER},
    {"cache that wanders", {.subject = wandering_cache}, SERVER},
    {"bounded queue", {.subject = bounded_queue}, SERVER},
    {"random walk", {.subject = random_walk}, SERVER},
    {"sawtooth", {.subject = sawtooth}, SERVER},
    {"random batches", {.subject = random_batches}, SERVER},
    {"cache with a sawtooth", {.subject = cache_and_sawtooth}, SERVER},
    {"waves", {.subject = waves}, SERVER},
    {"parts loaded on first use", {.subject = lazy_parts}, SERVER},
    {"one spike", {.subject = spike}, SERVER},
    {"cache taken over from another line", {.subject = steady, .neighbour = draining}, SERVER},
    {"buffer for the largest request", {.subject = high_water_mark, .is_one_buffer = true}, SERVER},
    {"table of a cache",
     {.subject = table_of_a_cache, .neighbour = slow_cache, .is_one_buffer = true},
     SERVER},
    {"batch that builds and exits", {.subject = result}, BUILDER},
    {"compiler", {.subject = steady}, COMPILER},
};

/* The work takes from 3 ms to 5 minutes. A quarter of the runs are under a ring, and an eighth sampled. */
static struct made_program draw_program(const struct entry *entry, GRand *random)
{
    struct made_program program = entry->program;
    program.churn = entry->kind == BUILDER ? g_rand_int_range(random, 0, 2) : g_rand_int_range(random, 3, 8);
    program.new_stacks = entry->kind == COMPILER ? g_rand_int_range(random, 50, 500) : 0;
    program.step_ns = (uint64_t)pow(10, g_rand_double_range(random, 3, 8));
    program.is_uneven = g_rand_boolean(random);
    const enum process_ending endings[] = {ENDED_EXIT, ENDED_RUNNING, ENDED_SIGNAL};
    program.ended = entry->kind == SERVER ? endings[g_rand_int_range(random, 0, 3)] : ENDED_EXIT;
    program.frees_at_the_end = entry->kind != SERVER && g_rand_boolean(random);
    program.idle_share = g_rand_int_range(random, 0, 4) ? 0 : g_rand_double_range(random, 0.1, 3);
    if (g_rand_int_range(random, 0, 4) == 0 && entry->kind != COMPILER) {
        program.summarised_part = g_rand_double_range(random, 0.5, 0.99);
        program.step_ns = MAX(program.step_ns, MILLISECOND / 10);
    }
    if (g_rand_int_range(random, 0, 8) == 0)
        program.sample_interval = (uint64_t)g_rand_int_range(random, 1, 5) * PROGRAM_BLOCK_SIZE;
    return program;
}

/* Prints each shape's errors, and returns the share of all runs that were judged wrongly. */
static double measure(const struct entry *entries, size_t count, bool are_leaks, uint32_t *worst)
{
    uint32_t errors = 0;
    for (uint32_t index = 0; index < count; index++) {
        uint32_t own = 0;
        for (uint32_t seed = first_seed; seed < first_seed + seed_count; seed++) {
            g_autoptr(GRand) random = g_rand_new_with_seed_array((uint32_t[]){seed, index, are_leaks}, 3);
            struct made_program program = draw_program(&entries[index], random);
            own += heap_growth_is_warning(made_program_run(&program, g_rand_int(random))) != are_leaks;
        }
        printf("%6u of %u  %s\n", own, seed_count, entries[index].name);
        errors += own;
        *worst = MAX(*worst, own);
    }
    double share = (double)errors / (double)(count * seed_count);
    printf("%s: %u of %zu, %.2f%%\n", are_leaks ? "Leaks missed" : "False alarms", errors, count * seed_count,
           100 * share);
    return share;
}

static void test_few_leaks_are_missed(void **state G_GNUC_UNUSED)
{
    uint32_t worst = 0;
    assert_true(measure(leaks, G_N_ELEMENTS(leaks), true, &worst) <= 0.08);
    assert_in_range(worst, 0, seed_count * 3 / 10);
}

static void test_false_alarms_are_rare(void **state G_GNUC_UNUSED)
{
    uint32_t worst = 0;
    assert_true(measure(healthy, G_N_ELEMENTS(healthy), false, &worst) <= 0.01);
    assert_in_range(worst, 0, seed_count / 10);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        first_seed = (uint32_t)g_ascii_strtoull(argv[1], NULL, 10);
        seed_count = (uint32_t)g_ascii_strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_few_leaks_are_missed),
        cmocka_unit_test(test_false_alarms_are_rare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
