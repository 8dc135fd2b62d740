/* Lock holders, idle waits and imposed waits, on events whose times are exact. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/analysis/calls/call_outlier.h"
#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/calls/call_slowest.h"
#include "decoder/analysis/calls/call_waits.h"
#include "tests/unit/decoder/made_recording.h"

enum { US = 1000, MS = 1000 * US, TURNS = 100, LOCK = 0x1000 };

static struct made_recording made;
static uint32_t thread; /* of the next events; its tid is one more */
static struct call_profile *profile;
static struct call_waits *waits;

static int set_up(void **state)
{
    (void)state;
    made_init(&made, 0);
    made.recording->contents = CONTENT_CALLS | CONTENT_LIBCALLS;
    for (uint32_t index = 0; index < MADE_PROCESSES; index++)
        g_array_index(made.recording->threads, struct thread, index).process = 0;
    thread = 0;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    call_waits_free(waits);
    call_profile_free(profile);
    made_deinit(&made);
    return 0;
}

static struct event *add(enum event_kind kind, uint64_t address, uint64_t size)
{
    struct event *event = made_add(&made, kind, 0, address, size);
    event->thread = thread;
    return event;
}

static void enter_any(const char *function, bool is_library_call)
{
    const struct location location = {
        .kind = LOCATION_NATIVE, .function = function, .is_library_call = is_library_call};
    made.now++;
    add(EVENT_ENTER, 0, 0)->location = interned_add_location(&made.recording->interned, &location);
}

static void enter(const char *function)
{
    enter_any(function, false);
}

static void leave(uint64_t after_ns)
{
    made.now += after_ns;
    add(EVENT_EXIT, 0, 0);
}

static void work(const char *function, uint64_t ns)
{
    enter(function);
    leave(ns);
}

static void stay_off(enum wait_kind kind, uint64_t ns)
{
    made.now += ns;
    add(EVENT_WAIT, made.now - ns, ns)->detail = kind;
}

/* With 0 it returns at once. */
static void block(const char *function, uint64_t ns)
{
    enter_any(function, true);
    if (ns)
        stay_off(wait_kind_of_function(function), ns);
    leave(10);
}

static void wait_for_lock(uint64_t lock, uint32_t holder_tid)
{
    enter_any("pthread_mutex_lock", true);
    add(EVENT_LOCK_WAIT, lock, holder_tid);
}

static void analyse(const bool *threads)
{
    profile = call_profile_build(made.recording, made.symbols, &(struct call_options){.threads = threads});
    waits = call_waits_build(profile, &(struct call_window){.threads = threads});
}

static const struct wait_row *row(size_t index)
{
    assert_in_range(index, 0, waits->rows->len - 1);
    return &g_array_index(waits->rows, struct wait_row, index);
}

/* Each list is "caller>function " for every row. */
static void assert_waits(const char *delaying, const char *idle, const char *outlier)
{
    analyse(NULL);
    g_autoptr(GString) first = g_string_new(NULL), second = g_string_new(NULL);
    for (size_t index = 0; index < waits->rows->len; index++)
        g_string_append_printf(row(index)->is_idle ? second : first, "%s>%s ", row(index)->caller->function,
                               row(index)->function->function);
    assert_string_equal(first->str, delaying);
    assert_string_equal(second->str, idle);
    const struct call_function *found = call_outlier_find(profile).function;
    assert_string_equal(found ? found->definition->function : "", outlier);
}

static void test_holder_is_who_had_the_lock_longest_even_in_an_unwanted_thread(void **state)
{
    (void)state;
    thread = 2;
    enter("janitor");
    enter("compact");
    thread = 0;
    enter("look_up");
    wait_for_lock(LOCK, 2);
    made.now += MS;
    thread = 1;
    add(EVENT_LOCK_RELEASED, LOCK, 0);
    thread = 2;
    enter("write_table");
    block("fsync", 30 * MS);
    leave(US);
    for (size_t count = 0; count < 1000; count++)
        work("tidy", US);
    enter("unlock_table");
    add(EVENT_LOCK_RELEASED, LOCK + 8, 0);
    add(EVENT_LOCK_RELEASED, LOCK, 0);
    thread = 0;
    add(EVENT_LOCK_TAKEN, LOCK, 0);
    analyse((const bool[]){true, false, false});
    const struct lock_holder *holder = &row(0)->longest.holder;
    assert_int_equal(waits->rows->len, 1);
    assert_int_equal(holder->tid, 3);
    assert_int_equal(holder->held_ns, row(0)->total_ns - MS);
    assert_string_equal(holder->function->function, "compact");
    assert_int_equal(holder->callee_count, 2);
    assert_string_equal(holder->callees[0]->function, "write_table");
    assert_string_equal(holder->callees[1]->function, "fsync");
}

static void test_letting_go_and_trying_are_no_waits_for_a_lock(void **state)
{
    (void)state;
    const char *const names[] = {"pthread_mutex_unlock", "pthread_rwlock_trywrlock", "mtx_trylock",
                                 "sem_trywait"};
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++)
        assert_int_equal(wait_kind_of_function(names[index]), WAIT_OTHER);
    assert_int_equal(wait_kind_of_function("pthread_mutex_timedlock"), WAIT_LOCK);
    assert_int_equal(wait_kind_of_function("getc_unlocked"), WAIT_IO);
}

static void test_each_side_of_a_deadlock_names_the_other(void **state)
{
    (void)state;
    enter("deposit");
    wait_for_lock(LOCK, 2);
    thread = 1;
    enter("withdraw");
    wait_for_lock(LOCK + 64, 1);
    made.now += MS;
    thread = 2;
    work("tick", 1);
    analyse(NULL);
    assert_true(row(0)->longest.is_unfinished);
    assert_string_equal(row(0)->longest.holder.function->function, "withdraw");
    assert_string_equal(row(1)->longest.holder.function->function, "deposit");
}

/* Turn 50 is slow, in a call of `function`. */
static void handle(size_t turn, const char *function, bool always_calls)
{
    enter("handle");
    work("parse", US);
    enter("fetch");
    if (turn == 50 || always_calls)
        block(function, turn == 50 ? 20 * MS : 0);
    leave(10);
    leave(US);
}

static uint64_t pause_at(size_t turn)
{
    return turn % 30 == 29 ? 500 * MS : 0;
}

/* As memcached's main thread does. */
static void test_one_sleep_before_an_event_loop_is_not_its_wait_for_work(void **state)
{
    (void)state;
    enter("main");
    block("usleep", MS);
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter_any("event_base_loop", true);
        stay_off(WAIT_OTHER, 500 * MS);
        work("on_timer", US);
        leave(10);
    }
    thread = 1;
    enter("maintain");
    for (size_t turn = 0; turn < TURNS; turn++)
        block("usleep", MS);
    assert_waits("", "main>event_base_loop maintain>usleep main>usleep ", "");
}

static void test_event_loop_is_idle_and_a_poll_inside_its_work_is_not(void **state)
{
    (void)state;
    enter("main");
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter("turn");
        work("before_sleep", US);
        block("epoll_wait", pause_at(turn));
        handle(turn, "poll", true);
        leave(10);
    }
    assert_waits("fetch>poll ", "turn>epoll_wait ", "handle");
}

static void test_worker_is_idle_in_its_queue_and_not_in_a_pool(void **state)
{
    (void)state;
    enter("worker");
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter("next_job");
        if (pause_at(turn))
            block("pthread_cond_wait", pause_at(turn));
        leave(50);
        handle(turn, "pthread_cond_wait", false);
    }
    assert_waits("fetch>pthread_cond_wait ", "next_job>pthread_cond_wait ", "handle");
}

static void test_queue_is_idle_though_it_costs_more_than_the_jobs(void **state)
{
    (void)state;
    enter("worker");
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter("next_job");
        if (pause_at(turn))
            block("pthread_cond_wait", pause_at(turn));
        leave(10 * US);
        handle(turn, "usleep", false);
    }
    assert_waits("fetch>usleep ", "next_job>pthread_cond_wait ", "handle");
}

static void test_read_that_opens_each_turn_is_idle_and_a_later_one_is_not(void **state)
{
    (void)state;
    enter("main");
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter("serve");
        block("read", pause_at(turn));
        handle(turn, "read", true);
        leave(10);
    }
    assert_waits("fetch>read ", "serve>read ", "handle");
}

static void test_loop_that_never_rests_has_no_idle_wait(void **state)
{
    (void)state;
    enter("main");
    for (size_t turn = 0; turn < TURNS; turn++)
        handle(turn, "poll", false);
    block("fsync", MS);
    assert_waits("fetch>poll main>fsync ", "", "handle");
}

static void test_outermost_calls_of_two_threads_are_not_one_loop(void **state)
{
    (void)state;
    for (size_t turn = 0; turn < TURNS; turn++) {
        thread = 0;
        handle(turn, "poll", false);
        thread = 1;
        work("compress", 100 * US);
    }
    assert_waits("fetch>poll ", "", "handle");
}

static void test_preemption_is_no_finding(void **state)
{
    (void)state;
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter("handle");
        block("read", 0);
        uint64_t boundary = made.now;
        leave(turn == 50 ? 90 * MS : US);
        /* It is measured only when the call is over. */
        if (turn == 50)
            add(EVENT_WAIT, boundary, 89 * MS)->detail = WAIT_PROCESSOR;
    }
    assert_waits("handle>handle ", "", "");
    assert_int_equal(row(0)->longest.kind, WAIT_PROCESSOR);
}

static void test_preemption_is_one_cause_and_hides_no_other(void **state)
{
    (void)state;
    static const char *const places[] = {"parse", "look_up", "reply"};
    for (size_t turn = 0; turn < TURNS; turn++) {
        enter("handle");
        block("read", 0);
        enter(turn == 50 ? "rebuild" : places[turn % 3]);
        if (turn % 10 == 0)
            stay_off(WAIT_PROCESSOR, 90 * MS);
        leave(turn == 50 ? 5 * MS : US);
        leave(US);
    }
    analyse(NULL);
    g_autoptr(GArray) chosen = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
    struct call_slowest *slowest = call_slowest_build(profile, chosen, &(struct call_window){0}, 1, true);
    const struct cause_group *groups = (const struct cause_group *)slowest->causes->data;
    assert_int_equal(slowest->causes->len, 2);
    assert_string_equal(
        call_profile_function(profile, groups[0].slowest->cause.function)->definition->function, "rebuild");
    assert_int_equal(groups[1].slowest->cause.wait.kind, WAIT_PROCESSOR);
    assert_int_equal(groups[1].calls, 9);
    call_slowest_free(slowest);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_holder_is_who_had_the_lock_longest_even_in_an_unwanted_thread),
        cmocka_unit_test(test_letting_go_and_trying_are_no_waits_for_a_lock),
        TEST(test_each_side_of_a_deadlock_names_the_other),
        TEST(test_one_sleep_before_an_event_loop_is_not_its_wait_for_work),
        TEST(test_event_loop_is_idle_and_a_poll_inside_its_work_is_not),
        TEST(test_worker_is_idle_in_its_queue_and_not_in_a_pool),
        TEST(test_queue_is_idle_though_it_costs_more_than_the_jobs),
        TEST(test_read_that_opens_each_turn_is_idle_and_a_later_one_is_not),
        TEST(test_loop_that_never_rests_has_no_idle_wait),
        TEST(test_outermost_calls_of_two_threads_are_not_one_loop),
        TEST(test_preemption_is_no_finding),
        TEST(test_preemption_is_one_cause_and_hides_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
