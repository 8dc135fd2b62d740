/* Probes go into a library that threads are running, and come out again: zlib, as the decoder links it. */
#include <pthread.h>
#include <zlib.h>

#include "decoder/read/coverage/counts.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/instructions/instruction.h"
#include "recorder/hits/hit_control.h"
#include "recorder/modules/modules.h"
#include "recorder/os/clock.h"
#include "recorder/state/image.h"
#include "tests/unit/round_trip/own_recording.h"

enum { THREAD_COUNT = 3, TEXT_SIZE = 1 << 14, NOT_MEASURED = -1 };

static uint8_t text[TEXT_SIZE];
static pthread_t threads[THREAD_COUNT];
static _Atomic unsigned long rounds, wrong_rounds;
static _Atomic bool may_end;
static struct loaded_module *library;

static void *pack_and_unpack(void *unused)
{
    while (!may_end) {
        uint8_t packed[2 * TEXT_SIZE], unpacked[TEXT_SIZE];
        uLongf packed_size = sizeof packed, size = sizeof unpacked;
        wrong_rounds += compress(packed, &packed_size, text, sizeof text) != Z_OK ||
                        uncompress(unpacked, &size, packed, packed_size) != Z_OK ||
                        memcmp(unpacked, text, sizeof text) != 0;
        rounds++;
    }
    return unused;
}

/* One thread at least has then done a whole round. */
static void await_round(void)
{
    for (unsigned long end = rounds + THREAD_COUNT + 1; rounds < end;)
        g_usleep(1000);
}

/* The share of its bytes that ran, in percent. */
static int64_t percent_run(const void *function)
{
    struct counts counts;
    counts_read(&counts, own_recording_open());
    assert_int_equal(counts.modules->len, 1);
    const GArray *blocks = ((const struct module_counts *)counts.modules->pdata[0])->blocks;
    uint64_t run = 0, all = 0;
    for (guint i = 0; i < blocks->len; i++) {
        const struct counted_block *block = &g_array_index(blocks, struct counted_block, i);
        all += block->function == (uintptr_t)function - library->bias ? block->size : 0;
        run += block->function == (uintptr_t)function - library->bias ? block->size * block->count : 0;
    }
    counts_deinit(&counts);
    return all ? (int64_t)(100 * run / all) : NOT_MEASURED;
}

static int start(void **state)
{
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (uint8_t)('a' + random_below(4));
    if (own_recording_start(state) != 0 || !instruction_load_decoder())
        return -1;
    library = modules_find((uintptr_t)inflate);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, pack_and_unpack, NULL);
    await_round();
    return 0;
}

static int end(void **state)
{
    may_end = true;
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    return own_recording_remove(state);
}

/* With no time to spare, so that it takes many slices. They are then armed as by libtrace_start. */
static void put_probes_in(void)
{
    while (!hits_add_running_module(library, REFUSAL_NONE, clock_monotonic_ns() + 1000))
        continue;
    uint64_t signals = os_block_signals(), control = guarded_value(image_status()->control);
    hit_control_begin(control, control);
    hit_control_end();
    os_restore_signals(signals);
}

static void test_running_code_is_probed(UNUSED_STATE)
{
    put_probes_in();
    await_round();
    assert_in_range(percent_run(inflate), 10, 90);
    assert_int_equal(percent_run(inflateSync), 0);
    assert_int_equal(wrong_rounds, 0);
}

static void test_probes_come_out_and_go_in_again(UNUSED_STATE)
{
    hits_remove_all(REFUSAL_NONE);
    assert_int_equal(inflateSync(NULL), Z_STREAM_ERROR);
    assert_int_equal(percent_run(inflateSync), 0);

    put_probes_in();
    await_round();
    assert_int_equal(inflateSync(NULL), Z_STREAM_ERROR);
    assert_in_range(percent_run(inflateSync), 1, 50);
    assert_int_equal(wrong_rounds, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_running_code_is_probed),
        cmocka_unit_test(test_probes_come_out_and_go_in_again),
    };
    return cmocka_run_group_tests(tests, start, end);
}
