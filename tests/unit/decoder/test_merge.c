#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/read/merge.h"
#include "decoder/read/store/timebase.h"

enum { LANES = 300 };

static unsigned open_lanes, most_open_lanes;

/* Its events are numbered in `size`, and each points to the number of its batch. */
struct random_lane {
    struct lane lane;
    GRand *random;
    uint64_t time, made, wanted, received;
    uint32_t index, longest_step;
    uint8_t batch;
};

static size_t read_random(struct lane *base, struct event *events)
{
    struct random_lane *lane = (struct random_lane *)base;
    open_lanes += lane->made == 0;
    most_open_lanes = MAX(most_open_lanes, open_lanes);
    size_t count = (size_t)g_rand_int_range(lane->random, 1, LANE_BATCH + 1);
    count = MIN(count, lane->wanted - lane->made);
    lane->batch++;
    for (size_t index = 0; index < count; index++) {
        lane->time += g_rand_int(lane->random) % (lane->longest_step + 1);
        events[index] = (struct event){.time = lane->time,
                                       .thread = lane->index,
                                       .size = lane->made++,
                                       .payload = &lane->batch,
                                       .flags = lane->batch};
    }
    return count;
}

static void close_random(struct lane *lane)
{
    (void)lane;
    open_lanes--;
}

struct receiver {
    struct random_lane *lanes;
    struct event last;
};

static void receive(void *context, const struct event *events, size_t count)
{
    struct receiver *receiver = context;
    for (const struct event *event = events; event < events + count; event++) {
        assert_true(event->time > receiver->last.time ||
                    (event->time == receiver->last.time && event->thread >= receiver->last.thread));
        assert_int_equal(event->size, receiver->lanes[event->thread].received++);
        assert_int_equal(*event->payload, event->flags);
        receiver->last = *event;
    }
}

static void merge_lanes(uint32_t seed, uint64_t start_spacing, uint32_t longest_step)
{
    static struct random_lane lanes[LANES];
    GRand *random = g_rand_new_with_seed(seed);
    struct merge *merge = merge_new();
    most_open_lanes = 0;
    for (uint32_t index = 0; index < LANES; index++) {
        uint64_t start = (index * 7 % LANES) * start_spacing;
        lanes[index] = (struct random_lane){.lane = {start, read_random, close_random},
                                            .random = random,
                                            .time = start,
                                            .wanted = g_rand_int(random) % 1000,
                                            .index = index,
                                            .longest_step = longest_step};
        merge_add(merge, &lanes[index].lane);
    }
    merge_run(merge, receive, &(struct receiver){.lanes = lanes});
    for (uint32_t index = 0; index < LANES; index++)
        assert_int_equal(lanes[index].received, lanes[index].wanted);
    assert_int_equal(open_lanes, 0);
    g_rand_free(random);
}

static void test_every_event_comes_once_in_order_and_with_its_payload(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < 6; seed++)
        merge_lanes(seed, seed * 40, seed % 3 * 5);
}

static void test_lanes_that_take_turns_are_not_open_together(void **state)
{
    (void)state;
    merge_lanes(1, 100000, 10);
    assert_int_equal(most_open_lanes, 1);
}

static void test_a_sleep_of_the_machine_does_not_bend_the_clock(void **state)
{
    (void)state;
    struct timebase timebase = {0};
    struct clock_anchor start = {.ticks = 1000, .monotonic_ns = 500};
    timebase_learn(&timebase, start, (struct clock_anchor){.ticks = 1000 + 4100, .monotonic_ns = 500 + 1000});
    timebase_learn(&timebase, start,
                   (struct clock_anchor){.ticks = 1000 + 4000000000, .monotonic_ns = 500 + 1000000000});
    timebase_learn(&timebase, start,
                   (struct clock_anchor){.ticks = 1000 + 90000000000, .monotonic_ns = 500 + 2000000000});
    assert_int_equal(timebase_time(&timebase, 1000 + 8000000000), 2000000000);
    assert_int_equal(timebase_time(&timebase, 999), 0);
    assert_int_equal(timebase_time(&timebase, UINT64_MAX), TIME_LIMIT_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_event_comes_once_in_order_and_with_its_payload),
        cmocka_unit_test(test_lanes_that_take_turns_are_not_open_together),
        cmocka_unit_test(test_a_sleep_of_the_machine_does_not_bend_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
