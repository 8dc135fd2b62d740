/* Holds the assembly that records ordinary calls against call_writer.c. Each event goes to the assembly, is
 * undone, and goes to C with the same time. The assembly must do the same, or decline and change nothing. */
#include "call_stubs.h"
#include "recorder/calls/call_events.h"
#include "recorder/calls/call_summary.h"
#include "recorder/os/clock.h"
#include "recorder/session/control.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/ring/ring.h"
#include "recorder/store/thread.h"
#include "tests/unit/round_trip/own_recording.h"

typedef void hook(void);
void first_tier_run(hook *run, uintptr_t function, uintptr_t call_site, uintptr_t stack_pointer,
                    uintptr_t hook_site);
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);
extern const char first_tier_sites[];
extern bool first_tier_declined;
extern uint64_t first_tier_ticks;
uint64_t first_tier_ticks;

enum { DEPTH_MAX = 100, FRAMES_MAX = 1024, FUNCTION_COUNT = 8, EVENTS = 100000, WORD = sizeof(uintptr_t) };

static _Alignas(16) char made_up_stack[(DEPTH_MAX + 2) * 2 * CALL_NEAR_BYTES];
static char *functions, *first_function, *last_function;
static size_t taken[2]; /* by the assembly, for each action */

struct snapshot {
    struct buffer buffer;
    uint64_t fill;
    uint8_t bytes[8]; /* where the next record was to go */
    struct call_stack stack;
    struct call_frame frames[FRAMES_MAX];
    size_t tally_size;
    struct totals_entry tally[FUNCTION_COUNT + 2];
};

static struct totals *tally(void)
{
    static struct totals_entry no_entry;
    static struct totals none = {.entries = &no_entry};
    return call_state(buffer_of_thread)->tally ? &call_state(buffer_of_thread)->tally->totals : &none;
}

static size_t frames_size(const struct call_stack *stack)
{
    return (call_stack_depth(stack) + 2) * sizeof(struct call_frame);
}

static void take(struct snapshot *snapshot, const uint8_t *record)
{
    assert_true(call_stack_depth(call_stack_of_thread) + 2 <= FRAMES_MAX);
    memcpy(&snapshot->buffer, buffer_of_thread, sizeof snapshot->buffer);
    snapshot->fill = *buffer_of_thread->fill;
    memcpy(snapshot->bytes, record, sizeof snapshot->bytes);
    snapshot->stack = *call_stack_of_thread;
    memcpy(snapshot->frames, snapshot->stack.frames, frames_size(&snapshot->stack));
    snapshot->tally_size = totals_count(tally()) * sizeof *snapshot->tally;
    assert_true(snapshot->tally_size <= sizeof snapshot->tally);
    memcpy(snapshot->tally, tally()->entries, snapshot->tally_size);
}

static void restore(const struct snapshot *snapshot)
{
    memcpy(buffer_of_thread, &snapshot->buffer, sizeof snapshot->buffer);
    *buffer_of_thread->fill = snapshot->fill;
    memcpy(buffer_of_thread->next, snapshot->bytes, sizeof snapshot->bytes);
    *call_stack_of_thread = snapshot->stack;
    memcpy(snapshot->stack.frames, snapshot->frames, frames_size(&snapshot->stack));
    memcpy(tally()->entries, snapshot->tally, snapshot->tally_size);
}

static void require_same_frame(const struct call_frame *a, const struct call_frame *b)
{
    assert_int_equal(a->id, b->id);
    assert_int_equal(a->above_jump, b->above_jump);
    assert_int_equal(a->point.stack_pointer, b->point.stack_pointer);
    assert_int_equal(a->point.function, b->point.function);
    assert_int_equal(a->point.call_site, b->point.call_site);
    assert_int_equal(a->point.source, b->point.source);
    if (call_summary_is_kept()) {
        assert_int_equal(a->ticks, b->ticks);
        assert_int_equal(a->is_outermost, b->is_outermost);
        assert_ptr_equal(a->sums, b->sums);
    }
    if (a->point.source == SOURCE_INSTRUMENTED) {
        assert_int_equal(a->point.hook_site, b->point.hook_site);
        assert_int_equal(a->point.frame_pointer, b->point.frame_pointer);
    }
}

static void require_same(const struct snapshot *a, const struct snapshot *b)
{
    assert_memory_equal(a->bytes, b->bytes, sizeof a->bytes);
    assert_int_equal(a->fill, b->fill);
    assert_memory_equal(&a->buffer, &b->buffer, sizeof a->buffer);
    assert_memory_equal(&a->stack, &b->stack, sizeof a->stack);
    assert_int_equal(a->tally_size, b->tally_size);
    assert_int_equal(memcmp(a->tally, b->tally, a->tally_size), 0);
    size_t depth = call_stack_depth(&a->stack);
    assert_int_equal(memcmp(a->frames, b->frames, depth * sizeof *a->frames), 0);
    require_same_frame(&a->frames[depth], &b->frames[depth]);
}

static bool run_assembly(enum call_action action, const struct call_point *point)
{
    uintptr_t high = (uintptr_t)first_tier_sites & ~(uintptr_t)UINT32_MAX;
    first_tier_declined = false;
    if (point->source == SOURCE_REWRITTEN) {
        hook *exit = random_below(2) ? call_stub_exit : call_stub_exit_keeping_flags;
        *(uintptr_t *)point->stack_pointer = high | point->call_site;
        first_tier_run(action == CALL_ACTION_ENTER ? call_stub_enter : exit, point->function, 0,
                       point->stack_pointer - WORD, (uintptr_t)first_tier_sites);
    } else {
        first_tier_run(
            action == CALL_ACTION_ENTER ? (hook *)__cyg_profile_func_enter : (hook *)__cyg_profile_func_exit,
            point->function, high | point->call_site, point->stack_pointer, high | point->hook_site);
    }
    return !first_tier_declined;
}

static int read_test_clock(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){(time_t)(first_tier_ticks / 1000000000), (long)(first_tier_ticks % 1000000000)};
    return 0;
}

static bool run_c(enum call_action action, const struct call_point *point)
{
    clock_kernel_reader = read_test_clock;
    bool is_written = call_writer_try(action, point);
    clock_kernel_reader = NULL;
    return is_written;
}

/* Returns whether the assembly took the event. It is recorded either way. */
static bool compare(enum call_action action, const struct call_point *point, int64_t ticks_later)
{
    static struct snapshot before, by_assembly, by_c;
    if (buffer_of_thread->next > buffer_of_thread->limit + BUFFER_RESERVE - sizeof before.bytes)
        own_recording_seal();
    const uint8_t *record = buffer_of_thread->next;
    first_tier_ticks = buffer_of_thread->ticks + (uint64_t)ticks_later;
    take(&before, record);
    bool is_taken = run_assembly(action, point);
    take(&by_assembly, record);
    restore(&before);
    bool is_written = run_c(action, point);
    take(&by_c, record);
    require_same(&by_assembly, is_taken ? &by_c : &before);
    if (!is_written)
        call_events_record(action, point);
    taken[action] += is_taken;
    return is_taken;
}

static uint32_t site(unsigned number)
{
    return (uint32_t)(uintptr_t)(first_tier_sites + number);
}

static struct call_point point_at(uintptr_t stack_pointer, const char *function, enum call_source source)
{
    struct call_point point = {stack_pointer, (uintptr_t)function, site(8 + random_below(248)),
                               .source = source};
    if (source == SOURCE_INSTRUMENTED) {
        point.hook_site = site(random_below(4));
        point.frame_pointer = (uint32_t)stack_pointer + 16;
    }
    return point;
}

/* Forgets the open calls, and enters one at the top of the stack. */
static struct call_point begin(enum call_source source)
{
    struct call_point root =
        point_at((uintptr_t)made_up_stack + sizeof made_up_stack - 64, functions, source);
    root.stack_pointer -= source == SOURCE_REWRITTEN ? WORD : 0;
    call_events_record(CALL_ACTION_FORGET, &root);
    call_events_record(CALL_ACTION_ENTER, &root);
    return root;
}

/* Mostly short, and often at the edges: just before the previous record, and the longest short step. */
static int64_t random_delay(void)
{
    const int64_t longest = (int64_t)CALL_SHORT_STEPS << CALL_STEP_SHIFT;
    const int64_t edges[] = {-1, 0, 31, 32, longest - 1, longest, INT64_C(1) << 32};
    return random_below(4) ? (int64_t)random_below(longest) : edges[random_below(G_N_ELEMENTS(edges))];
}

static struct call_point random_callee(const struct call_point *caller, enum call_source source)
{
    const uintptr_t sizes[] = {0, 8, 16, 48, 48, 200, CALL_NEAR_BYTES, CALL_NEAR_BYTES + 8};
    uintptr_t size = sizes[random_below(G_N_ELEMENTS(sizes))];
    struct call_point callee =
        point_at(caller->stack_pointer - size, &functions[random_below(FUNCTION_COUNT)], source);
    /* Inlined, the compiler's hook in a rewritten function, or a recursion. */
    if (random_below(size == 0 || caller->source != source ? 2 : 8) == 0)
        callee.call_site = caller->call_site;
    return callee;
}

/* A compiler may jump to the exit hook, once the function's frame is gone. */
static struct call_point random_exit(struct call_point entry)
{
    if (entry.source == SOURCE_INSTRUMENTED && random_below(4) == 0) {
        entry.hook_site = entry.call_site;
        entry.stack_pointer += WORD * (1 + random_below(6));
        entry.frame_pointer = (uint32_t)entry.stack_pointer + 16;
    }
    return entry;
}

/* A return address lies 8 bytes off the stack pointer of any call of a hook. The exit stub relies on that,
 * where C also asks for the call's source. */
static void align_as_the_abi_does(struct call_point *point)
{
    uintptr_t offset = point->source == SOURCE_REWRITTEN ? WORD : 0;
    point->stack_pointer -= (point->stack_pointer - offset) % 16;
    if (point->source == SOURCE_INSTRUMENTED)
        point->frame_pointer = (uint32_t)point->stack_pointer + 16;
}

/* Some calls end unseen, as by a longjmp that no hook saw. */
static void compare_random_calls(enum call_source first, enum call_source second)
{
    struct call_point open[DEPTH_MAX] = {begin(first)};
    size_t depth = 1;
    taken[CALL_ACTION_ENTER] = taken[CALL_ACTION_EXIT] = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        if (i % 500 == 0)
            open[0] = begin(first), depth = 1;
        if (depth == 1 || (depth < DEPTH_MAX && random_below(100) < 55)) {
            open[depth] = random_callee(&open[depth - 1], random_below(2) ? first : second);
            if (first != second)
                align_as_the_abi_does(&open[depth]);
            compare(CALL_ACTION_ENTER, &open[depth++], random_delay());
        } else if (random_below(30) == 0) {
            depth--;
        } else {
            struct call_point exit = random_exit(open[--depth]);
            compare(CALL_ACTION_EXIT, &exit, random_delay());
        }
    }
    assert_true(taken[CALL_ACTION_ENTER] > EVENTS / 20 && taken[CALL_ACTION_EXIT] > EVENTS / 20);
}

static void test_rewritten_calls(UNUSED_STATE)
{
    compare_random_calls(SOURCE_REWRITTEN, SOURCE_REWRITTEN);
}

static void test_instrumented_calls(UNUSED_STATE)
{
    compare_random_calls(SOURCE_INSTRUMENTED, SOURCE_INSTRUMENTED);
}

static void test_calls_of_both_sources(UNUSED_STATE)
{
    compare_random_calls(SOURCE_REWRITTEN, SOURCE_INSTRUMENTED);
}

static struct call_point begin_in_new_block(const char *function)
{
    own_recording_seal();
    return point_at(begin(SOURCE_REWRITTEN).stack_pointer - 16, function, SOURCE_REWRITTEN);
}

/* The one place where the bytes differ: C writes such an id in one byte. */
static void test_small_id_is_padded_to_two_bytes(UNUSED_STATE)
{
    struct call_point call = begin_in_new_block(first_function);
    const uint8_t *record = buffer_of_thread->next;
    uint8_t expected[] = {TAG_CALL_SHORT_ENTER, (uint8_t)(0x80 | function_id_known(call.function)), 0};
    first_tier_ticks = buffer_of_thread->ticks;
    assert_true(run_assembly(CALL_ACTION_ENTER, &call));
    assert_int_equal(buffer_of_thread->next - record, sizeof expected);
    assert_memory_equal(record, expected, sizeof expected);
    GArray *events = own_recording_read(1 << EVENT_ENTER);
    assert_ptr_equal(own_recording_address(g_array_index(events, struct event, events->len - 1).location),
                     first_function);
}

static void test_id_of_three_bytes_is_declined(UNUSED_STATE)
{
    struct call_point call = begin_in_new_block(last_function);
    assert_int_equal(function_id_known(call.function), CALL_TWO_BYTE_IDS);
    assert_false(compare(CALL_ACTION_ENTER, &call, 0));
}

static void test_nothing_is_written_while_hidden_or_stopped(UNUSED_STATE)
{
    struct call_point call = begin_in_new_block(functions);
    assert_true(compare(CALL_ACTION_ENTER, &call, 0));
    recording_hide_begin();
    assert_false(compare(CALL_ACTION_EXIT, &call, 0));
    recording_hide_end();
    assert_true(control_apply(ACTION_STOP));
    assert_false(compare(CALL_ACTION_EXIT, &call, 0));
    assert_true(control_apply(ACTION_START));
}

/* The last, as it cannot be undone. */
static void test_calls_under_a_ring(UNUSED_STATE)
{
    call_events_record(CALL_ACTION_FORGET, &(struct call_point){0});
    ring_start(16 << 20);
    own_recording_seal();
    compare_random_calls(SOURCE_REWRITTEN, SOURCE_REWRITTEN);
    compare_random_calls(SOURCE_INSTRUMENTED, SOURCE_INSTRUMENTED);
    assert_non_null(call_state(buffer_of_thread)->tally_view);
}

static void define_with_id(const char *function, uint32_t id)
{
    while (frames_reserve() < id - 1)
        continue;
    function_id_find((uintptr_t)function);
}

static int define_functions(void **state)
{
    const uint32_t ids[FUNCTION_COUNT] = {128, 200, 255, 257, 1000, 8192, 10000, CALL_TWO_BYTE_IDS - 3};
    if (own_recording_start(state) != 0)
        return -1;
    functions = own_recording_new_code(FUNCTION_COUNT + 2);
    first_function = functions + FUNCTION_COUNT;
    last_function = first_function + 1;
    define_with_id(first_function, 5);
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        define_with_id(&functions[i], ids[i]);
    define_with_id(last_function, CALL_TWO_BYTE_IDS);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_id_is_padded_to_two_bytes),
        cmocka_unit_test(test_id_of_three_bytes_is_declined),
        cmocka_unit_test(test_rewritten_calls),
        cmocka_unit_test(test_instrumented_calls),
        cmocka_unit_test(test_calls_of_both_sources),
        cmocka_unit_test(test_nothing_is_written_while_hidden_or_stopped),
        cmocka_unit_test(test_calls_under_a_ring),
    };
    return cmocka_run_group_tests(tests, define_functions, own_recording_remove);
}
