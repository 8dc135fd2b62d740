#include "decoder/read/calls/call_details.h"
#include "decoder/read/reader.h"
#include "recorder/calls/call_events.h"
#include "recorder/calls/program_events.h"
#include "recorder/store/thread.h"
#include "tests/unit/round_trip/own_recording.h"

enum { FUNCTION_COUNT = 2 * CALL_TWO_BYTE_IDS, DEPTH_MAX = 3 * CALL_OPEN_MAX_FUNCTIONS };

#define STACK_TOP (UINT64_C(1) << 46)

static char *functions;

/* 0 for what the record does not hold. */
struct written {
    uint8_t kind;
    uint16_t detail;
    uintptr_t function, stack_pointer;
};

static GArray *written;
static struct call_point open_calls[DEPTH_MAX];
static size_t depth;

static void expect(struct written event)
{
    written = written ? written : g_array_new(false, false, sizeof event);
    g_array_append_val(written, event);
}

static void enter(const char *function, uintptr_t frame_size)
{
    uintptr_t stack_pointer = (depth ? open_calls[depth - 1].stack_pointer : STACK_TOP) - frame_size;
    bool is_far = !depth || frame_size > CALL_NEAR_BYTES;
    open_calls[depth] = (struct call_point){stack_pointer, (uintptr_t)function, .source = SOURCE_REWRITTEN};
    call_events_record(CALL_ACTION_ENTER, &open_calls[depth++]);
    expect((struct written){EVENT_ENTER, 0, (uintptr_t)function, is_far ? stack_pointer : 0});
}

static void leave(void)
{
    call_events_record(CALL_ACTION_EXIT, &open_calls[--depth]);
    expect((struct written){.kind = EVENT_EXIT, .detail = EXIT_OF_INNERMOST});
}

static void expect_aborts(size_t kept, enum leave_reason reason)
{
    for (; depth > kept; depth--)
        expect((struct written){EVENT_ABORT, reason, open_calls[depth - 1].function,
                                open_calls[depth - 1].stack_pointer});
}

static void land(size_t kept, enum call_action action)
{
    call_events_record(action, &(struct call_point){.stack_pointer = open_calls[kept].stack_pointer + 8});
    expect_aborts(kept, action == CALL_ACTION_LONGJMP ? LEAVE_LONGJMP : LEAVE_EXCEPTION);
}

struct step_list {
    GArray *steps; /* struct call_step: the plain entries and exits */
    size_t in_runs;
};

static void list_steps(void *context, const struct event *events, size_t count)
{
    struct step_list *list = context;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_CALL_RUN) {
            assert_int_equal(event->time, event->steps[0].time);
            g_array_append_vals(list->steps, event->steps, (guint)event->size);
            list->in_runs += event->size;
        } else if (event->kind == EVENT_ENTER || event->kind == EVENT_EXIT) {
            g_array_append_vals(list->steps, &(struct call_step){event->time, event->location}, 1);
        }
    }
}

/* A call that takes long is in no run, so how many are depends on the machine. */
static void require_runs_to_match_events(void)
{
    struct recording *recording = own_recording_open();
    g_autoptr(GArray) singly = g_array_new(false, false, sizeof(struct call_step));
    g_autoptr(GArray) with_runs = g_array_new(false, false, sizeof(struct call_step));
    struct step_list plain = {singly, 0};
    recording_stream(recording, list_steps, &plain);
    recording->streams_call_runs = true;
    recording_stream(recording, list_steps, &(struct step_list){with_runs, 0});
    assert_int_equal(plain.in_runs, 0);
    assert_int_equal(with_runs->len, singly->len);
    for (size_t i = 0; i < singly->len; i++) {
        const struct call_step *a = &g_array_index(singly, struct call_step, i);
        const struct call_step *b = &g_array_index(with_runs, struct call_step, i);
        assert_true(a->time == b->time && a->location == b->location);
    }
}

/* A block's list of open calls must agree with the entries and exits before it. Returns how many it saw. */
static size_t require_read_as_written(void)
{
    static uint32_t entered[DEPTH_MAX];
    while (depth > 0)
        leave();
    require_runs_to_match_events();
    g_autoptr(GArray) expected = g_steal_pointer(&written);
    GArray *events =
        own_recording_read(1 << EVENT_ENTER | 1 << EVENT_EXIT | 1 << EVENT_ABORT | 1 << EVENT_OPEN_CALL);
    size_t next = 0, open = 0, listed = 0;
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == EVENT_OPEN_CALL) {
            assert_int_equal(event->address, open);
            assert_true(!open || (event->size < open && event->location == entered[event->size]));
            listed += open > 0;
            continue;
        }
        assert_true(next < expected->len);
        const struct written *wanted = &g_array_index(expected, struct written, next++);
        assert_int_equal(event->kind, wanted->kind);
        assert_int_equal(event->detail, wanted->detail);
        assert_int_equal(event->location ? own_recording_address(event->location) : 0, wanted->function);
        assert_int_equal(event->address, wanted->stack_pointer);
        if (event->kind == EVENT_ENTER)
            entered[open++] = event->location;
        else if (event->kind == EVENT_ABORT || event->detail == EXIT_OF_INNERMOST)
            open--;
    }
    assert_int_equal(next, expected->len);
    return listed;
}

static void test_ids_of_every_length(UNUSED_STATE)
{
    enter(functions, 16);
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        enter(&functions[i], 16);
        leave();
    }
    require_read_as_written();
}

static void test_frames_near_and_far(UNUSED_STATE)
{
    const uintptr_t sizes[] = {8, 8, CALL_NEAR_BYTES, CALL_NEAR_BYTES + 8, UINT64_C(1) << 32, STACK_TOP / 2};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        enter(&functions[i], sizes[i]);
    require_read_as_written();
}

static void test_more_open_calls_than_a_block_lists(UNUSED_STATE)
{
    while (depth < DEPTH_MAX)
        enter(&functions[depth], 32);
    own_recording_seal();
    assert_true(require_read_as_written() >= DEPTH_MAX);
}

static void test_call_that_was_left_and_returns_later(UNUSED_STATE)
{
    for (size_t i = 0; i < 3; i++)
        enter(&functions[i], 32);
    expect_aborts(2, LEAVE_UNWOUND);
    leave();
    call_events_record(CALL_ACTION_EXIT, &open_calls[2]);
    expect((struct written){EVENT_EXIT, EXIT_AT_STACK_POINTER, open_calls[2].function,
                            open_calls[2].stack_pointer});
    require_read_as_written();
}

/* main has an inlined function that calls a rewritten one with the compiler's hooks in it. Then main calls a
 * function that jumps to its exit hook, with the stack pointer that the rewritten one ended with. */
static void test_tail_exit_is_not_taken_for_that_of_an_earlier_call(UNUSED_STATE)
{
    const uintptr_t top = STACK_TOP, outer = (uintptr_t)functions, both = outer + 1, leaf = outer + 2;
    const struct {
        enum call_action action;
        struct call_point point;
    } hooks[] = {
        {CALL_ACTION_ENTER, {top, outer, .call_site = 1, .hook_site = 10}},
        {CALL_ACTION_ENTER, {top, outer, .call_site = 1, .hook_site = 11}},
        {CALL_ACTION_ENTER, {top - 8, both, .call_site = 2, .source = SOURCE_REWRITTEN}},
        {CALL_ACTION_ENTER, {top - 32, both, .call_site = 2, .hook_site = 12}},
        {CALL_ACTION_EXIT, {top - 8, both, .call_site = 2, .source = SOURCE_REWRITTEN}},
        {CALL_ACTION_EXIT, {top, both, .call_site = 2, .hook_site = 2}},
        {CALL_ACTION_EXIT, {top, outer, .call_site = 1, .hook_site = 13}},
        {CALL_ACTION_ENTER, {top - 32, leaf, .call_site = 3, .hook_site = 14}},
        {CALL_ACTION_EXIT, {top, leaf, .call_site = 3, .hook_site = 3}},
        {CALL_ACTION_EXIT, {top, outer, .call_site = 1, .hook_site = 15}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        call_events_record(hooks[i].action, &hooks[i].point);
    assert_int_equal(own_recording_read(1 << EVENT_EXIT)->len, 4);
}

static void test_random_calls_across_blocks(UNUSED_STATE)
{
    for (int i = 0; i < 100000; i++) {
        uint64_t choice = random_below(1000);
        if (depth < 2 || (choice < 530 && depth < DEPTH_MAX))
            enter(&functions[random_of_bits(14)], 16 + 16 * random_of_bits(10));
        else if (choice < 990)
            leave();
        else if (choice < 998)
            land(1 + random_below(depth - 1), choice % 2 ? CALL_ACTION_LONGJMP : CALL_ACTION_EXCEPTION);
        else
            own_recording_seal();
    }
    assert_true(require_read_as_written() > 0);
}

static void test_own_events_keep_their_bytes_up_to_the_limit(UNUSED_STATE)
{
    const size_t sizes[] = {0, 1, 126, 127, 128, CALL_PAYLOAD_MAX_SIZE, CALL_PAYLOAD_MAX_SIZE + 1};
    uint8_t payload[CALL_PAYLOAD_MAX_SIZE + 1];
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (uint8_t)random_below(256);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        program_events_custom(payload, sizes[i]);
        program_events_typed((uint16_t)(UINT16_MAX - i), payload, sizes[i]);
    }
    GArray *events = own_recording_read(1 << EVENT_CUSTOM | 1 << EVENT_TYPED);
    assert_int_equal(events->len, 2 * G_N_ELEMENTS(sizes));
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        assert_int_equal(event->kind, i % 2 ? EVENT_TYPED : EVENT_CUSTOM);
        assert_int_equal(event->detail, i % 2 ? UINT16_MAX - i / 2 : 0);
        assert_int_equal(event->size, MIN(sizes[i / 2], CALL_PAYLOAD_MAX_SIZE));
        assert_memory_equal(event->payload, payload, event->size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ids_of_every_length),
        cmocka_unit_test(test_frames_near_and_far),
        cmocka_unit_test(test_more_open_calls_than_a_block_lists),
        cmocka_unit_test(test_call_that_was_left_and_returns_later),
        cmocka_unit_test(test_tail_exit_is_not_taken_for_that_of_an_earlier_call),
        cmocka_unit_test(test_random_calls_across_blocks),
        cmocka_unit_test(test_own_events_keep_their_bytes_up_to_the_limit),
    };
    functions = own_recording_new_code(FUNCTION_COUNT);
    return cmocka_run_group_tests(tests, own_recording_start, own_recording_remove);
}
