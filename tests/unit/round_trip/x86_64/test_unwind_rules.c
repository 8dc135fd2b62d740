/* The frames of odd_frames.S: unusual rules are followed, and wrong ones end the stack without a fault. */
#include <sys/mman.h>

#include "tests/unit/round_trip/own_recording.h"
#include "tests/unit/round_trip/stack_probe.h"

typedef void odd_frame(void (*callee)(void), uintptr_t value);
odd_frame frame_with_value_in_frame_pointer, frame_found_by_another_register, frame_found_by_expression,
    frame_with_return_address_in_register, wrong_frame_at_value_by_frame_pointer,
    wrong_frame_at_value_by_another_register, wrong_frame_that_reads_value, wrong_frame_that_returns_to_value,
    wrong_frame_of_no_size, wrong_frame_with_endless_expression;

/* Twice each: the second walk finds the rule in the cache, and the frames in the previous walk. */
static void call_with_bad_addresses(odd_frame *frame, void (*callee)(void))
{
    void *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const uintptr_t values[] = {
        0, 1, (uintptr_t)forbidden + 64, (UINT64_C(1) << 47) - 64, UINT64_C(1) << 63, UINTPTR_MAX - 39};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(values); i++)
        frame(callee, values[i / 2]);
    stack_probes_check(2 * G_N_ELEMENTS(values));
    munmap(forbidden, 1);
}

static void test_unusual_rule_is_followed(void **frame)
{
    call_with_bad_addresses((odd_frame *)*frame, stack_probe);
}

FRAME void probe_up_to_caller(void)
{
    stack_probe_cut_short(__builtin_return_address(0));
    KEEP_FRAME();
}

static void test_wrong_rule_ends_the_stack(void **frame)
{
    call_with_bad_addresses((odd_frame *)*frame, probe_up_to_caller);
}

#define CASE(test, frame)                                                                \
    {                                                                                    \
        .name = #test ": " #frame, .test_func = (test), .initial_state = (void *)(frame) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(test_unusual_rule_is_followed, frame_with_value_in_frame_pointer),
        CASE(test_unusual_rule_is_followed, frame_found_by_another_register),
        CASE(test_unusual_rule_is_followed, frame_found_by_expression),
        CASE(test_unusual_rule_is_followed, frame_with_return_address_in_register),
        CASE(test_wrong_rule_ends_the_stack, wrong_frame_at_value_by_frame_pointer),
        CASE(test_wrong_rule_ends_the_stack, wrong_frame_at_value_by_another_register),
        CASE(test_wrong_rule_ends_the_stack, wrong_frame_that_reads_value),
        CASE(test_wrong_rule_ends_the_stack, wrong_frame_that_returns_to_value),
        CASE(test_wrong_rule_ends_the_stack, wrong_frame_of_no_size),
        CASE(test_wrong_rule_ends_the_stack, wrong_frame_with_endless_expression),
    };
    return cmocka_run_group_tests(tests, own_recording_start, own_recording_remove);
}
