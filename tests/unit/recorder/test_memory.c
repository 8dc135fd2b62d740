#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "recorder/os/memory.h"

enum { THREADS = 4, ROUNDS = 50000, HELD = 16 };

static size_t count_other_than(const uint8_t *bytes, size_t size, uint8_t expected)
{
    size_t others = 0;
    for (size_t i = 0; i < size; i++)
        others += bytes[i] != expected;
    return others;
}

static void *churn(void *mark)
{
    unsigned seed = (unsigned)(uintptr_t)mark;
    uint8_t *held[HELD] = {0};
    size_t sizes[HELD] = {0}, wrong = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int slot = round % HELD;
        wrong += count_other_than(held[slot], sizes[slot], (uint8_t)(uintptr_t)mark);
        memory_free(held[slot], sizes[slot]);
        sizes[slot] = 1 + (size_t)rand_r(&seed) % (round % 500 ? 200 : 70000);
        held[slot] = memory_allocate(sizes[slot]);
        wrong += count_other_than(held[slot], sizes[slot], 0);
        memset(held[slot], (int)(uintptr_t)mark, sizes[slot]);
    }
    return (void *)wrong;
}

static void test_blocks_are_zeroed_and_never_shared(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
}

static void test_blocks_are_aligned_to_their_size(void **state)
{
    (void)state;
    for (size_t size = 16; size <= 1 << 16; size *= 2)
        assert_int_equal((uintptr_t)memory_allocate(size) % (size < 64 ? size : 64), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_blocks_are_zeroed_and_never_shared),
                                       cmocka_unit_test(test_blocks_are_aligned_to_their_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
