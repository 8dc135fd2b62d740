#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "decoder/analysis/heap/heap_resident.h"
#include "tests/unit/decoder/made_recording.h"

#define MIB (UINT64_C(1) << 20)
#define SECOND UINT64_C(1000000000)

enum { MODEL_STACKS = 8, MODEL_ADDRESSES = 500 };

/* The heap done the slow, plain way. */
struct model {
    struct {
        uint32_t stack; /* 0: free */
        uint64_t size;
    } blocks[MADE_PROCESSES][MODEL_ADDRESSES];
    int last[MADE_PROCESSES];
    struct heap_cost costs[MODEL_STACKS + 1];
    double live, peak;
};

static void model_step(struct model *model, struct made_recording *made, GRand *random)
{
    made->now += g_rand_int_range(random, 0, 1000000);
    made->process = g_rand_int_range(random, 0, MADE_PROCESSES);
    int address = g_rand_int_range(random, 0, 4) ? g_rand_int_range(random, 0, MODEL_ADDRESSES)
                                                 : model->last[made->process];
    __auto_type block = &model->blocks[made->process][address];
    if (block->stack || g_rand_int_range(random, 0, 10) == 0) {
        made_add(made, EVENT_FREE, 1, address * 16, 0);
        model->costs[block->stack].temporary += address == model->last[made->process];
        model->costs[block->stack].live_bytes -= block->size;
        model->live -= block->size;
        block->stack = block->size = 0;
        return;
    }
    block->stack = g_rand_int_range(random, 1, MODEL_STACKS + 1);
    block->size = g_rand_int_range(random, 0, 5000);
    made_add(made, EVENT_ALLOCATION, block->stack, address * 16, block->size);
    model->last[made->process] = address;
    model->costs[block->stack].allocations++;
    model->costs[block->stack].bytes += block->size;
    model->costs[block->stack].live_bytes += block->size;
    model->live += block->size;
    for (uint32_t stack = 1; model->live > model->peak && stack <= MODEL_STACKS; stack++)
        model->costs[stack].peak_bytes = model->costs[stack].live_bytes;
    model->peak = MAX(model->peak, model->live);
}

static double last_of_series(const struct heap_timeline *timeline, uint32_t site)
{
    struct heap_changes changes = heap_timeline_changes(timeline, site);
    double live = 0;
    for (size_t index = 0; index < changes.count; index++)
        live += changes.items[index].live_change;
    return live;
}

static void assert_sites_add_up_to_each_highest_moment(const struct heap_timeline *timeline)
{
    double in_slice[HEAP_MAX_SLICES] = {0}, until_highest[HEAP_MAX_SLICES] = {0}, before = 0;
    for (guint index = 0; index < timeline->changes->len; index++) {
        const struct heap_change *change = &g_array_index(timeline->changes, struct heap_change, index);
        in_slice[change->slice] += change->live_change;
        until_highest[change->slice] += change->until_highest;
    }
    for (uint32_t slice = 0; slice < timeline->slice_count; before += in_slice[slice++])
        assert_int_equal(before + until_highest[slice], timeline->slices[slice].highest_bytes);
}

static void test_random_events_agree_with_a_plain_model(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct model *model = g_new0(struct model, 1);
        struct made_recording made;
        made_init(&made, MODEL_STACKS);
        for (int step = 0; step < 20000; step++)
            model_step(model, &made, random);
        const struct heap_profile *profile = made_profile(&made, NULL);
        assert_int_equal(profile->totals.peak_bytes, model->peak);
        assert_sites_add_up_to_each_highest_moment(&profile->timeline);
        for (uint32_t stack = 1; stack <= MODEL_STACKS; stack++) {
            struct heap_cost found = made_cost(&made, stack), wanted = model->costs[stack];
            assert_int_equal(found.allocations, wanted.allocations);
            assert_int_equal(found.bytes, wanted.bytes);
            assert_int_equal(found.live_bytes, wanted.live_bytes);
            assert_int_equal(found.peak_bytes, wanted.peak_bytes);
            assert_int_equal(found.temporary, wanted.temporary);
            assert_int_equal(last_of_series(&profile->timeline, made_site(&made, stack)), wanted.live_bytes);
        }
        made_deinit(&made);
    }
}

static void test_an_ended_process_stays_live_and_leaves_the_peak(void **state G_GNUC_UNUSED)
{
    struct made_recording made;
    made_init(&made, MADE_PROCESSES);
    const enum process_ending endings[] = {ENDED_EXEC, ENDED_EXIT, ENDED_SIGNAL};
    for (made.process = 0; made.process < MADE_PROCESSES; made.process++) {
        made_process(&made, made.process)->ended = endings[made.process];
        made_add(&made, EVENT_ALLOCATION, made.process + 1, 16, 100 + made.process);
        made.now += SECOND;
        made_add(&made, EVENT_PROCESS_END, 0, 0, 0);
    }
    const struct heap_cost *totals = &made_profile(&made, NULL)->totals;
    assert_int_equal(totals->peak_bytes, 102);
    assert_int_equal(totals->live_bytes, 303);
    assert_int_equal(totals->handed_over_bytes, 100);
    assert_int_equal(totals->at_exit_bytes, 101);
    assert_int_equal(heap_cost_leaked(totals), 203);
    made_deinit(&made);
}

static void test_a_window_counts_its_own_blocks_and_has_earlier_ones_in_its_peak(void **state G_GNUC_UNUSED)
{
    struct made_recording made;
    made_init(&made, 3);
    made_add(&made, EVENT_ALLOCATION, 1, 16, 1000);
    made_add(&made, EVENT_ALLOCATION, 1, 32, 9000);
    made_add(&made, EVENT_FREE, 1, 32, 0);
    made.now = 2 * SECOND;
    made_add(&made, EVENT_ALLOCATION, 2, 48, 10);
    made_add(&made, EVENT_FREE, 1, 16, 0);
    made.now = 4 * SECOND;
    made_add(&made, EVENT_FREE, 1, 48, 0);
    made_add(&made, EVENT_ALLOCATION, 3, 64, 5000);
    const struct heap_cost *totals =
        &made_profile(&made, &(struct heap_options){.from = SECOND, .to = 3 * SECOND})->totals;
    assert_int_equal(totals->allocations, 1);
    assert_int_equal(totals->live_bytes, 10);
    assert_int_equal(totals->peak_bytes, 1010);
    made_deinit(&made);
}

static void test_a_pool_block_may_share_its_arenas_address(void **state G_GNUC_UNUSED)
{
    struct made_recording made;
    made_init(&made, 2);
    made_add(&made, EVENT_ALLOCATION, 1, 4096, 1000);
    made_add(&made, EVENT_ALLOCATION, 2, 4096, 10)->flags = EVENT_POOL;
    made_add(&made, EVENT_FREE, 2, 4096, 0)->flags = EVENT_POOL;
    assert_true(made_profile(&made, NULL)->has_pools);
    assert_int_equal(made_cost(&made, 1).live_bytes, 1000);
    assert_int_equal(made_cost(&made, 2).live_bytes, 0);
    made_deinit(&made);
}

static void test_mappings_are_cut_by_unmaps_and_by_later_mappings(void **state G_GNUC_UNUSED)
{
    struct made_recording made;
    made_init(&made, 3);
    made_add(&made, EVENT_MAP, 1, 100, 100);
    made_add(&made, EVENT_MAP, 2, 200, 100);
    made_add(&made, EVENT_UNMAP, 1, 120, 10);
    made_add(&made, EVENT_UNMAP, 1, 190, 30);
    made_add(&made, EVENT_MAP, 3, 290, 50);
    made_add(&made, EVENT_UNMAP, 1, UINT64_MAX - 5, 50);
    made_profile(&made, &(struct heap_options){.mappings = true});
    assert_int_equal(made_cost(&made, 1).live_bytes, 80);
    assert_int_equal(made_cost(&made, 1).live_blocks, 2);
    assert_int_equal(made_cost(&made, 2).live_bytes, 70);
    assert_int_equal(made_cost(&made, 3).live_bytes, 50);
    assert_int_equal(made_profile(&made, NULL)->timeline.slices[0].mapped_bytes, 200);
    made_deinit(&made);
}

static void test_a_rings_summary_joins_the_kept_events(void **state G_GNUC_UNUSED)
{
    struct made_recording made;
    made_init(&made, 2);
    made.now = made_process(&made, 0)->events_from = SECOND;
    made_process(&made, 0)->earlier_peak_bytes = 5000;
    struct heap_summary summary = {.allocations = 50, .bytes = 5000, .live_blocks = 3, .live_bytes = 300};
    made_add(&made, EVENT_HEAP_SUMMARY, 1, 0, 0)->heap_summary = &summary;
    made.now += SECOND;
    struct event *free_event = made_add(&made, EVENT_FREE, 2, 16, 100);
    free_event->flags = EVENT_KNOWS_BLOCK;
    free_event->origin = 1;
    made_add(&made, EVENT_ALLOCATION, 1, 32, 7);
    assert_int_equal(made_profile(&made, NULL)->totals.peak_bytes, 5000);
    assert_int_equal(made_cost(&made, 1).allocations, 51);
    assert_int_equal(made_cost(&made, 1).live_bytes, 207);
    assert_int_equal(made_profile(&made, &(struct heap_options){.from = SECOND + 1})->totals.live_bytes, 7);
    assert_true(made.recording->problems.complete);
    made_profile(&made, &(struct heap_options){.min_size = 5});
    assert_false(made.recording->problems.complete);
    made_deinit(&made);
}

static void test_estimates_have_no_bias_and_keep_their_margins(void **state G_GNUC_UNUSED)
{
    enum { SEEDS = 400, INTERVAL = 4096, KINDS = 3 };
    const struct {
        uint64_t size, count;
    } kinds[KINDS] = {{64, 6400}, {4000, 200}, {MIB, 4}};
    double sums[KINDS] = {0}, within[KINDS] = {0};
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct made_recording made;
        made_init(&made, KINDS);
        made_process(&made, 0)->sample_interval = INTERVAL;
        made.now = 2 * SECOND;
        for (uint32_t kind = 0; kind < KINDS; kind++)
            for (uint64_t index = 0; index < kinds[kind].count; index++)
                if (-log(1 - g_rand_double(random)) * INTERVAL <= (double)kinds[kind].size)
                    made_add(&made, EVENT_ALLOCATION, kind + 1, made.events->len, kinds[kind].size);
        made_profile(&made, NULL);
        for (uint32_t kind = 0; kind < KINDS; kind++) {
            struct heap_cost cost = made_cost(&made, kind + 1);
            double truth = (double)(kinds[kind].size * kinds[kind].count);
            sums[kind] += cost.live_bytes / truth;
            within[kind] += fabs(cost.live_bytes - truth) <= heap_margin(cost.live_bytes_variance);
        }
        made_deinit(&made);
    }
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        assert_true(fabs(sums[kind] / SEEDS - 1) < 0.015);
        assert_in_range(within[kind], 0.92 * SEEDS, kinds[kind].size < MIB ? 0.98 * SEEDS : SEEDS);
    }
}

static void test_a_block_is_freed_with_the_weight_it_was_picked_with(void **state G_GNUC_UNUSED)
{
    struct made_recording made;
    made_init(&made, 1);
    made_add(&made, EVENT_ALLOCATION, 1, 16, 100);
    made_add(&made, EVENT_ALLOCATION, 1, 32, 100);
    made.now = SECOND;
    made_add(&made, EVENT_SAMPLING, 0, 0, MIB);
    made_add(&made, EVENT_FREE, 1, 16, 0);
    assert_int_equal(made_profile(&made, NULL)->totals.live_bytes, 100);
    assert_int_equal(made.profile->sampled_from, SECOND);
    made_deinit(&made);
}

static void test_too_many_changes_merge_slices_and_lose_nothing(void **state G_GNUC_UNUSED)
{
    enum { SITES = 5000, ROUNDS = 300 };
    struct made_recording made;
    made_init(&made, SITES);
    for (uint32_t round = 0; round < ROUNDS; round++, made.now += SECOND)
        for (uint32_t stack = 1; stack <= SITES; stack++) {
            /* A block that the next round replaces, so that either of two slices can be the higher. */
            uint64_t extra = stack == 1 && round % 5 == 0 ? MIB : 0;
            made_add(&made, EVENT_ALLOCATION, stack, (uint64_t)stack * 16, round + stack + extra);
        }
    const struct heap_timeline *timeline = &made_profile(&made, NULL)->timeline;
    assert_int_equal(timeline->slice_count, HEAP_MAX_SLICES / 2);
    assert_int_equal(timeline->changes->len, SITES * timeline->slice_count);
    double allocations = 0;
    for (uint32_t slice = 0; slice < timeline->slice_count; slice++)
        allocations += timeline->slices[slice].allocations;
    assert_int_equal(allocations, SITES * ROUNDS);
    assert_sites_add_up_to_each_highest_moment(timeline);
    assert_int_equal(last_of_series(timeline, made_site(&made, 77)), 77 + ROUNDS - 1);
    made_deinit(&made);
}

/* 100 MiB is allocated and resident; `kept` of it stays and pins the rest, for `rest` more nanoseconds. */
static bool is_fragmented_after_freeing(uint64_t kept, uint64_t rest)
{
    struct made_recording made;
    made_init(&made, 1);
    made_process(&made, 0)->ended = ENDED_EXIT;
    made_add(&made, EVENT_ALLOCATION, 1, 16, kept);
    made_add(&made, EVENT_ALLOCATION, 1, 32, 100 * MIB - kept);
    made.now = SECOND;
    made_add(&made, EVENT_FREE, 1, 32, 0);
    made.now += rest;
    made_add(&made, EVENT_PROCESS_END, 0, 0, 0);
    struct breakdown at_exit = {.time = made.now, .all_live_bytes = (double)kept};
    at_exit.parts[PART_LIVE] = (double)kept;
    at_exit.parts[PART_FREE_BETWEEN] = at_exit.pinned_bytes = (double)(100 * MIB - kept);
    bool is_fragmented = heap_resident_is_fragmented(made_profile(&made, NULL), &at_exit);
    made_deinit(&made);
    return is_fragmented;
}

static void test_freeing_on_the_way_out_is_no_fragmentation(void **state G_GNUC_UNUSED)
{
    assert_true(is_fragmented_after_freeing(5 * MIB, SECOND));
    assert_false(is_fragmented_after_freeing(5 * MIB, 1000));
    assert_false(is_fragmented_after_freeing(60 * MIB, SECOND));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_events_agree_with_a_plain_model),
        cmocka_unit_test(test_an_ended_process_stays_live_and_leaves_the_peak),
        cmocka_unit_test(test_a_window_counts_its_own_blocks_and_has_earlier_ones_in_its_peak),
        cmocka_unit_test(test_a_pool_block_may_share_its_arenas_address),
        cmocka_unit_test(test_mappings_are_cut_by_unmaps_and_by_later_mappings),
        cmocka_unit_test(test_a_rings_summary_joins_the_kept_events),
        cmocka_unit_test(test_estimates_have_no_bias_and_keep_their_margins),
        cmocka_unit_test(test_a_block_is_freed_with_the_weight_it_was_picked_with),
        cmocka_unit_test(test_too_many_changes_merge_slices_and_lose_nothing),
        cmocka_unit_test(test_freeing_on_the_way_out_is_no_fragmentation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
