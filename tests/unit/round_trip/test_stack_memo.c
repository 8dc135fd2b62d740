#include <alloca.h>

#include "recorder/stacks/stack_memo.h"
#include "recorder/store/thread.h"
#include "tests/unit/round_trip/own_recording.h"
#include "tests/unit/round_trip/stack_probe.h"

typedef void leaf_function(void);

static void *volatile escaped;
static volatile int left_count, right_count;
static leaf_function *leaf;
static uint32_t recalled, captured;

static struct stack_memo *memo(void)
{
    return stack_state(buffer_of_thread)->memo.memory;
}

static __attribute__((noinline)) void recall_and_capture(void)
{
    struct buffer *buffer = buffer_enter();
    struct caller caller = CALLER();
    recalled = memo() ? stack_memo_recall(memo(), caller) : 0;
    captured = recalled ? recalled : stacks_capture(buffer, caller);
    buffer_leave(buffer);
}

/* The bits of `path` choose the callers. Left and right have frames of one size, so all paths of one length
 * reach the leaf with the same stack pointer and return address. */
FRAME void follow(uint64_t path, unsigned length);

FRAME void go_left(uint64_t path, unsigned length)
{
    follow(path, length);
    left_count++;
}

FRAME void go_right(uint64_t path, unsigned length)
{
    follow(path, length);
    right_count++;
}

FRAME void follow(uint64_t path, unsigned length)
{
    length ? (path & 1 ? go_left : go_right)(path >> 1, length - 1) : leaf();
    KEEP_FRAME();
}

FRAME void follow_below(size_t gap, uint64_t path, unsigned length)
{
    escaped = alloca(gap);
    follow(path, length);
    KEEP_FRAME();
}

static int earn_memo(void **state)
{
    if (own_recording_start(state) != 0)
        return -1;
    for (int walks = 0; walks < 100000 && !memo(); walks++)
        recall_and_capture();
    return memo() ? 0 : -1;
}

static void test_repeated_stack_is_recalled_until_the_generation_changes(UNUSED_STATE)
{
    enum { ROUNDS = 10, CHANGE = 5 };
    uint32_t recalls[ROUNDS], captures[ROUNDS];
    leaf = recall_and_capture;
    for (volatile int round = 0; round < ROUNDS; round++) {
        frames_generation += round == CHANGE;
        follow(5, 4);
        recalls[round] = recalled;
        captures[round] = captured;
    }
    assert_int_not_equal(captures[0], 0);
    assert_int_equal(recalls[CHANGE - 1], captures[0]);
    assert_int_equal(recalls[CHANGE], 0);
    assert_int_equal(captures[CHANGE], captures[0]);
    assert_int_equal(recalls[ROUNDS - 1], captures[0]);
}

static void test_one_other_caller_at_the_same_position_is_noticed(UNUSED_STATE)
{
    enum { LENGTH = 40, REPEATS = 4, PROBES = LENGTH * REPEATS };
    leaf = stack_probe;
    for (volatile unsigned i = 0; i < PROBES; i++)
        follow(i % REPEATS == REPEATS - 1 ? UINT64_C(1) << i / REPEATS : 0, LENGTH);
    stack_probes_check(PROBES);
}

static void test_random_paths_get_their_own_stacks(UNUSED_STATE)
{
    leaf = stack_probe;
    for (int i = 0; i < 5000; i++)
        follow(random_below(64), 4 + random_below(3));
    stack_probes_check(5000);
}

static void test_stacks_stay_right_when_the_shapes_run_out(UNUSED_STATE)
{
    unsigned drops = 0;
    leaf = stack_probe;
    for (int i = 0; i < 4000; i++) {
        uint32_t used = memo()->shapes_used;
        follow_below(16 + 16 * random_below(200), random_below(4), 20 + random_below(20));
        drops += memo()->shapes_used < used;
    }
    assert_true(drops > 0);
    stack_probes_check(4000);
}

static void test_stacks_too_deep_or_too_wide_for_a_shape_stay_right(UNUSED_STATE)
{
    leaf = stack_probe;
    for (int i = 0; i < 100; i++)
        follow_below(i < 50 ? 16 : (UINT16_MAX + 1) * sizeof(uintptr_t), random_below(2),
                     i < 50 ? MEMO_OFFSETS_MAX : 2);
    stack_probes_check(100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_repeated_stack_is_recalled_until_the_generation_changes),
        cmocka_unit_test(test_one_other_caller_at_the_same_position_is_noticed),
        cmocka_unit_test(test_random_paths_get_their_own_stacks),
        cmocka_unit_test(test_stacks_stay_right_when_the_shapes_run_out),
        cmocka_unit_test(test_stacks_too_deep_or_too_wide_for_a_shape_stay_right),
    };
    return cmocka_run_group_tests(tests, earn_memo, own_recording_remove);
}
