/* The call profile on events that no recorder would write. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/analysis/calls/call_durations.h"
#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/calls/call_slowest.h"
#include "decoder/read/calls/call_details.h"
#include "tests/unit/decoder/made_recording.h"

enum { FUNCTIONS = 5, SEEDS = 200, EVENTS = 2000 };

static void add_functions(struct made_recording *made)
{
    for (uint32_t number = 1; number <= FUNCTIONS; number++) {
        g_autofree char *name = g_strdup_printf("f%u", number);
        interned_add_location(&made->recording->interned,
                              &(struct location){.kind = LOCATION_NATIVE, .function = name});
    }
}

static uint32_t below(GRand *random, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)limit);
}

/* Returns whether it was an entry. */
static bool add_random_event(struct made_recording *made, GRand *random)
{
    static const enum event_kind kinds[] = {EVENT_ENTER, EVENT_ENTER, EVENT_ENTER,     EVENT_EXIT,
                                            EVENT_EXIT,  EVENT_ABORT, EVENT_OPEN_CALL, EVENT_ABORT};
    enum event_kind kind = kinds[below(random, G_N_ELEMENTS(kinds))];
    if (below(random, 200) == 0)
        kind = below(random, 2) ? EVENT_GAP : EVENT_THREAD_END;
    made->now += below(random, 3);
    made->process = below(random, MADE_PROCESSES);
    struct event *event =
        made_add(made, kind, 1 + below(random, FUNCTIONS), below(random, 12) * UINT64_C(1500), 0);
    event->detail = (uint16_t)below(random, 4);
    if (kind == EVENT_ABORT)
        event->size = below(random, 2) ? EXIT_AT_STACK_POINTER : EXIT_NEAR_STACK_POINTER;
    if (kind == EVENT_OPEN_CALL) {
        event->address = below(random, 12);
        event->size = below(random, (uint32_t)MAX(event->address, 1));
    }
    return kind == EVENT_ENTER;
}

static void assert_consistent(const struct call_profile *profile)
{
    struct call_figures tree = {0};
    for (uint32_t node = 1; node < profile->nodes->len; node++)
        call_figures_add(&tree, &call_profile_node(profile, node)->figures);
    assert_int_equal(tree.calls, profile->totals.calls);
    assert_int_equal(tree.aborted, profile->totals.aborted);
    assert_int_equal(call_profile_node(profile, 0)->figures.total_ns, profile->totals.self_ns);
    for (uint32_t index = 0; index < profile->functions->len; index++) {
        const struct call_function *function = call_profile_function(profile, index);
        uint64_t ended = 0;
        for (enum call_ending ending = 0; ending < CALL_ENDING_COUNT; ending++)
            ended += function->endings[ending];
        assert_int_equal(ended, function->figures.calls);
        assert_true(function->figures.self_ns <= function->figures.total_ns);
    }
}

static void assert_slowest_are_whole(const struct call_profile *profile, const struct call_options *options)
{
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = 0; index < profile->functions->len; index++)
        g_array_append_val(chosen, index);
    struct call_slowest *slowest = call_slowest_build(
        profile, chosen, &(struct call_window){.from = options->from, .to = options->to}, 10, true);
    assert_true(slowest->calls->len >= 10);
    for (size_t rank = 0; rank < slowest->calls->len; rank++) {
        const GArray *path = ((const struct slow_call *)slowest->calls->pdata[rank])->path;
        for (const struct call_part *part = (const struct call_part *)path->data + 1;
             part < (const struct call_part *)path->data + path->len; part++)
            assert_true(part->figures.total_ns <= part[-1].figures.total_ns);
    }
    call_slowest_free(slowest);
}

static void test_every_entry_ends_once_whatever_follows_it(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct made_recording made;
        made_init(&made, 0);
        add_functions(&made);
        const struct call_options options = {.from = seed % 2 ? 500 : 0,
                                             .to = seed % 3 ? 0 : 1500,
                                             .with_tree = true,
                                             .with_edges = true,
                                             .fold_recursion = seed % 5 == 0,
                                             .aborted_limit = 3};
        uint64_t entries = 0;
        for (size_t count = 0; count < EVENTS; count++)
            if (add_random_event(&made, random))
                entries += made.now >= options.from && (!options.to || made.now <= options.to);
        struct call_profile *profile = call_profile_build(made.recording, made.symbols, &options);
        assert_int_equal(profile->totals.calls, entries);
        assert_consistent(profile);
        assert_slowest_are_whole(profile, &options);
        call_profile_free(profile);
        made_deinit(&made);
    }
}

static void test_median_is_within_one_percent_at_every_scale(void **state)
{
    (void)state;
    for (uint64_t ns = 1; ns < UINT64_MAX / 4; ns += ns / 3 + 1) {
        struct call_durations durations = {0};
        call_durations_add(&durations, 0);
        call_durations_add(&durations, ns);
        call_durations_add(&durations, UINT64_MAX);
        assert_in_range(call_durations_percentile(&durations, 50), ns - ns / 100, ns + ns / 100);
        assert_int_equal(call_durations_percentile(&durations, 99), UINT64_MAX);
        call_durations_deinit(&durations);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_entry_ends_once_whatever_follows_it),
        cmocka_unit_test(test_median_is_within_one_percent_at_every_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
