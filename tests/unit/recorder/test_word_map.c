#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "recorder/stacks/word_map.h"

enum { KEYS = 200000, THREADS = 4 };

static struct word_map map;

static int start_empty(void **state)
{
    (void)state;
    word_map_clear(&map);
    return 0;
}

/* Returns a key whose value was wrong, or NULL. */
static void *fill(void *unused)
{
    for (uint64_t key = 1; key <= KEYS; key++) {
        uint64_t value = word_map_get(&map, key);
        if (value && value != ~key)
            return (void *)key;
        if (!value)
            word_map_put(&map, key, ~key);
    }
    return unused;
}

static bool is_odd(uint64_t key, uint64_t value, void *context)
{
    (void)value, (void)context;
    return key % 2;
}

static void test_entries_outlive_growth_until_they_are_removed(void **state)
{
    (void)state;
    assert_null(fill(NULL));
    word_map_remove(&map, is_odd, NULL);
    for (uint64_t key = 1; key <= KEYS; key++)
        assert_int_equal(word_map_get(&map, key), key % 2 ? 0 : ~key);
    word_map_put(&map, 1, 7);
    assert_int_equal(word_map_get(&map, 1), 7);
}

static void test_racing_threads_never_see_a_wrong_value(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fill, NULL), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *wrong;
        assert_int_equal(pthread_join(threads[i], &wrong), 0);
        assert_null(wrong);
    }
    assert_null(fill(NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_entries_outlive_growth_until_they_are_removed, start_empty),
        cmocka_unit_test_setup(test_racing_threads_never_see_a_wrong_value, start_empty)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
