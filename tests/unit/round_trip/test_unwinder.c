/* The frames that compilers and the kernel make. x86_64/test_unwind_rules.c has hand-written ones. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/unit/round_trip/own_recording.h"
#include "tests/unit/round_trip/stack_probe.h"

static void *volatile escaped;

FRAME void plain(int depth)
{
    depth > 0 ? plain(depth - 1) : stack_probe();
    KEEP_FRAME();
}

FRAME void with_frame_pointer(size_t size)
{
    escaped = alloca(size);
    plain(1);
    KEEP_FRAME();
}

/* An aligned variable beside alloca makes gcc keep the caller's stack pointer in the frame. */
FRAME void realigned(size_t size)
{
    _Alignas(256) char aligned[256];
    escaped = aligned;
    escaped = alloca(size);
    with_frame_pointer(size);
    KEEP_FRAME();
}

/* Larger than the offset of a cached rule can be. */
FRAME void huge(void)
{
    char bytes[5 << 20];
    escaped = bytes;
    plain(1);
    KEEP_FRAME();
}

static void test_stacks_of_any_depth(UNUSED_STATE)
{
    const int depths[] = {0, 1, 15, 16, 17, 23, 24, 25, 95, 96, 97, 3000, 2, 3000};
    for (size_t i = 0; i < G_N_ELEMENTS(depths); i++)
        plain(depths[i]);
    assert_true(stack_probes_check(G_N_ELEMENTS(depths)) > 3000);
}

static void test_frames_of_changing_size_and_alignment(UNUSED_STATE)
{
    for (size_t i = 0; i < 200; i++)
        (i % 2 ? realigned : with_frame_pointer)(1 + random_of_bits(14));
    stack_probes_check(200);
}

static void test_frame_of_megabytes(UNUSED_STATE)
{
    huge();
    stack_probes_check(1);
}

static int compare_and_probe(const void *left, const void *right)
{
    stack_probe();
    return *(const int *)left - *(const int *)right;
}

static void test_callback_from_the_c_library(UNUSED_STATE)
{
    qsort((int[]){2, 1}, 2, sizeof(int), compare_and_probe);
    stack_probes_check(1);
}

static void handle(int number)
{
    if (number == SIGUSR1)
        raise(SIGUSR2);
    realigned(100);
    KEEP_FRAME();
}

static void probe_in_nested_handlers(int outer_flags, int inner_flags)
{
    static char other_stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = outer_flags}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handle, .sa_flags = inner_flags}, NULL);
    raise(SIGUSR1);
    stack_probes_check(2);
}

static void test_signal_frames(UNUSED_STATE)
{
    probe_in_nested_handlers(0, 0);
}

static void test_signal_frames_that_join_two_stacks(UNUSED_STATE)
{
    probe_in_nested_handlers(SA_ONSTACK, 0);
    probe_in_nested_handlers(0, SA_ONSTACK);
}

static void *probe_in_thread(void *unused)
{
    realigned(1);
    return unused;
}

static void test_stack_of_a_thread(UNUSED_STATE)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, probe_in_thread, NULL);
        pthread_join(thread, NULL);
    }
    stack_probes_check(3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stacks_of_any_depth),
        cmocka_unit_test(test_frames_of_changing_size_and_alignment),
        cmocka_unit_test(test_frame_of_megabytes),
        cmocka_unit_test(test_callback_from_the_c_library),
        cmocka_unit_test(test_signal_frames),
        cmocka_unit_test(test_signal_frames_that_join_two_stacks),
        cmocka_unit_test(test_stack_of_a_thread),
    };
    return cmocka_run_group_tests(tests, own_recording_start, own_recording_remove);
}
