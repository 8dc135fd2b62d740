/* Each record here is a custom event that holds one number. */
#include <pthread.h>
#include <signal.h>

#include "recorder/format/call_records.h"
#include "recorder/os/clock.h"
#include "recorder/session/control.h"
#include "recorder/state/image.h"
#include "recorder/store/thread.h"
#include "tests/unit/round_trip/own_recording.h"

/* Each step down is further than a hook that replaces another could be. */
enum { STEP = 1 << 14 };

static uint8_t *put_record(uint8_t *next, uint32_t number)
{
    *next++ = TAG_EXTENDED;
    next = put_varint(put_varint(next, EXTENDED_CALL_CUSTOM), 1 + sizeof number);
    return mempcpy(put_varint(next, sizeof number), &number, sizeof number);
}

static void write_record(struct buffer *buffer, uint32_t number)
{
    buffer_stamp(buffer, clock_ticks_after());
    buffer_commit(buffer, put_record(buffer->next, number));
}

static struct buffer *enter_and_write(uint32_t number)
{
    struct buffer *buffer = buffer_enter();
    write_record(buffer, number);
    buffer_leave(buffer);
    return buffer;
}

/* The reader must find the numbers from 0, in order. */
static GArray *require_records(uint32_t count)
{
    GArray *events = own_recording_read(1 << EVENT_CUSTOM);
    assert_int_equal(events->len, count);
    for (uint32_t i = 0; i < count; i++)
        assert_memory_equal(g_array_index(events, struct event, i).payload, &i, sizeof i);
    return events;
}

static struct buffer *enter_at_depth(unsigned steps)
{
    return buffer_enter_slowly(cpu_stack_pointer() - (uintptr_t)steps * STEP);
}

static bool signals_are_blocked(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGUSR1);
}

static void test_reader_sees_a_record_only_after_its_commit(UNUSED_STATE)
{
    struct buffer *buffer = buffer_enter();
    uint8_t *end = put_record(put_record(buffer->next, 0), 1);
    require_records(0);
    buffer_commit(buffer, end);
    require_records(2);
    buffer_leave(buffer);
}

static void test_buffer_has_one_user(UNUSED_STATE)
{
    struct buffer *buffer = buffer_enter();
    uintptr_t user = buffer->user;
    assert_false(buffer_claim(buffer, 8));
    assert_null(buffer_enter_at_once());
    assert_int_equal(buffer->user, user);
    buffer_leave(buffer);
    assert_true(buffer_claim(buffer, 8));
    buffer_release(buffer);
}

static void test_nested_hooks_get_a_level_each_and_leave_in_any_order(UNUSED_STATE)
{
    struct buffer *buffers[4];
    for (unsigned level = 0; level < 4; level++) {
        buffers[level] = enter_at_depth(level);
        assert_int_equal(buffers[level]->level, level);
        write_record(buffers[level], level);
    }
    buffer_leave(buffers[1]);
    assert_ptr_equal(enter_at_depth(5), buffers[1]);
    for (unsigned level = 0; level < 4; level++) {
        write_record(buffers[level], 4 + level);
        buffer_leave(buffers[level]);
    }
    require_records(8);
}

static void test_abandoned_buffer_is_recovered_with_what_was_committed(UNUSED_STATE)
{
    struct buffer *buffer = enter_at_depth(1);
    write_record(buffer, 0);
    /* Cut off inside a commit: `next` has moved, and the file has not heard of it. */
    buffer->next = put_record(buffer->next, 99);
    assert_ptr_equal(enter_at_depth(1), buffer);
    write_record(buffer, 1);
    buffer_leave(buffer);
    require_records(2);
}

static bool always(uintptr_t address)
{
    return address != 0;
}

static bool never(uintptr_t address)
{
    return address == 0;
}

static void test_longjmp_frees_only_the_hooks_that_it_leaves(UNUSED_STATE)
{
    uintptr_t here = cpu_stack_pointer(), landing = here + 2 * (uintptr_t)STEP;
    struct buffer *outer = buffer_enter_slowly(landing + STEP), *inner = buffer_enter_slowly(here + STEP);
    buffer_note_jump(landing, never);
    assert_int_not_equal(inner->user, 0);
    buffer_note_jump(landing, always);
    assert_int_equal(inner->user, 0);
    assert_int_not_equal(outer->user, 0);
    buffer_leave(outer);
}

static void test_full_blocks_are_sealed_and_always_leave_the_reserve(UNUSED_STATE)
{
    uint64_t blocks = buffer_of_thread->block_count;
    uint32_t count = 0;
    while (buffer_of_thread->block_count < blocks + 5) {
        struct buffer *buffer = buffer_enter();
        assert_true(buffer->next + BUFFER_RESERVE <= buffer->records + buffer->storage->capacity);
        write_record(buffer, count++);
        buffer_leave(buffer);
    }
    require_records(count);
}

static void test_reserve_seals_only_when_the_size_does_not_fit(UNUSED_STATE)
{
    struct buffer *buffer = buffer_enter();
    write_record(buffer, 0);
    uint64_t blocks = buffer->block_count;
    size_t free_bytes = (size_t)(buffer->records + buffer->storage->capacity - buffer->next);
    assert_true(buffer_reserve(buffer, free_bytes));
    assert_int_equal(buffer->block_count, blocks);
    assert_true(buffer_reserve(buffer, free_bytes + 1));
    assert_int_equal(buffer->block_count, blocks + 1);
    assert_true(buffer_reserve(buffer, BUFFER_MAX_RECORD_SIZE));
    assert_true(buffer->next + BUFFER_MAX_RECORD_SIZE <= buffer->records + buffer->storage->capacity);
    write_record(buffer, 1);
    buffer_leave(buffer);
    require_records(2);
}

static void test_empty_block_is_not_stored(UNUSED_STATE)
{
    own_recording_seal();
    uint64_t blocks = buffer_of_thread->block_count;
    own_recording_seal();
    assert_int_equal(buffer_of_thread->block_count, blocks);
}

static void *write_in_thread(void *number)
{
    return enter_and_write(*(uint32_t *)number);
}

static void test_reused_buffer_keeps_each_threads_records_apart(UNUSED_STATE)
{
    enum { THREADS = 20 };
    GHashTable *buffers = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < THREADS; i++) {
        pthread_t thread;
        void *buffer;
        pthread_create(&thread, NULL, write_in_thread, &i);
        pthread_join(thread, &buffer);
        g_hash_table_add(buffers, buffer);
    }
    assert_true(g_hash_table_size(buffers) < THREADS);
    g_hash_table_unref(buffers);
    const struct event *events = (const struct event *)require_records(THREADS)->data;
    for (size_t i = 1; i < THREADS; i++)
        assert_int_not_equal(events[i].thread, events[i - 1].thread);
}

static void test_control_begins_a_block(UNUSED_STATE)
{
    uint64_t blocks = enter_and_write(0)->block_count;
    assert_true(control_apply(ACTION_STOP) && control_apply(ACTION_START));
    assert_int_equal(enter_and_write(1)->block_count, blocks + 1);
    require_records(2);
}

/* Last, as the recording is incomplete from here on. */
static void test_last_levels_block_signals_and_one_more_is_a_noted_loss(UNUSED_STATE)
{
    struct buffer *buffers[THREAD_LEVEL_COUNT];
    for (unsigned level = 0; level < THREAD_LEVEL_COUNT; level++)
        assert_non_null(buffers[level] = enter_at_depth(level));
    assert_true(signals_are_blocked());
    guarded_word lost = image_status()->lost_events;
    assert_null(enter_at_depth(THREAD_LEVEL_COUNT));
    assert_int_equal(guarded_value(image_status()->lost_events), guarded_value(lost) + 1);
    for (unsigned level = THREAD_LEVEL_COUNT; level-- > 0;)
        buffer_leave(buffers[level]);
    assert_false(signals_are_blocked());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reader_sees_a_record_only_after_its_commit),
        cmocka_unit_test(test_buffer_has_one_user),
        cmocka_unit_test(test_nested_hooks_get_a_level_each_and_leave_in_any_order),
        cmocka_unit_test(test_abandoned_buffer_is_recovered_with_what_was_committed),
        cmocka_unit_test(test_longjmp_frees_only_the_hooks_that_it_leaves),
        cmocka_unit_test(test_full_blocks_are_sealed_and_always_leave_the_reserve),
        cmocka_unit_test(test_reserve_seals_only_when_the_size_does_not_fit),
        cmocka_unit_test(test_empty_block_is_not_stored),
        cmocka_unit_test(test_reused_buffer_keeps_each_threads_records_apart),
        cmocka_unit_test(test_control_begins_a_block),
        cmocka_unit_test(test_last_levels_block_signals_and_one_more_is_a_noted_loss),
    };
    return cmocka_run_group_tests(tests, own_recording_start, own_recording_remove);
}
