/* The library's memcpy and kin against the C library's, between pages that fault. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define OWN(name) own_##name
#include "recorder/base/own_memory.c" /* NOLINT(bugprone-suspicious-include) */
#include "recorder/base/own_string.c" /* NOLINT(bugprone-suspicious-include) */

enum { PAGE = 4096, LONGEST = BULK_MEMORY_FROM + 70, FARTHEST = 70 };

static uint8_t *page, expected[PAGE];

static int map_page(void **state)
{
    (void)state;
    size_t size = (size_t)getpagesize();
    uint8_t *middle = (uint8_t *)mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + size;
    page = middle + size - PAGE; /* Where pages are larger, only its end borders on a fault. */
    return mprotect(middle, size, PROT_READ | PROT_WRITE);
}

static void fill(unsigned values)
{
    uint32_t random = 1;
    for (size_t i = 0; i < PAGE; i++) {
        random = random * 1664525 + 1013904223;
        page[i] = expected[i] = (uint8_t)(255 - (random >> 16) % values);
    }
}

static int sign(int value)
{
    return (value > 0) - (value < 0);
}

static void move_both(size_t to, size_t from, size_t size)
{
    memmove(expected + to, expected + from, size);
    assert_ptr_equal(own_memmove(page + to, page + from, size), page + to);
    assert_int_equal(memcmp(page, expected, PAGE), 0);
}

static void test_moves_overlap_in_both_directions(void **state)
{
    (void)state;
    for (size_t size = 0; size < 3 * (size_t)FARTHEST; size++) {
        for (size_t distance = 0; distance < FARTHEST; distance++) {
            fill(256);
            move_both(distance, 0, size);
            move_both(PAGE - size - distance, PAGE - size, size);
        }
    }
}

static void test_copies_and_fills_change_their_range_alone(void **state)
{
    (void)state;
    for (size_t size = 0; size < LONGEST; size++) {
        fill(256);
        memcpy(expected, expected + PAGE - size, size);
        assert_ptr_equal(own_mempcpy(page, page + PAGE - size, size), page + size);
        memset(expected + PAGE - size, (int)size, size);
        assert_ptr_equal(own_memset(page + PAGE - size, (int)size, size), page + PAGE - size);
        assert_int_equal(memcmp(page, expected, PAGE), 0);
    }
}

static void test_first_difference_decides_a_comparison(void **state)
{
    (void)state;
    fill(256);
    for (size_t size = 0; size < FARTHEST; size++) {
        uint8_t *left = page + PAGE - size, *right = expected + PAGE - size;
        assert_int_equal(own_memcmp(left, right, size), 0);
        for (size_t i = size; i-- > 0;) {
            left[i] ^= 0x80;
            assert_int_equal(sign(own_memcmp(left, right, size)), sign(memcmp(left, right, size)));
        }
        memcpy(left, right, size);
    }
}

static void test_searches_find_the_same_place(void **state)
{
    (void)state;
    for (unsigned values = 2; values < 100; values *= 3) {
        fill(values);
        for (size_t size = 0; size < 3 * (size_t)FARTHEST; size++) {
            const uint8_t *bytes = page + PAGE - size;
            assert_ptr_equal(own_memchr(bytes, -2, size), memchr(bytes, -2, size));
            assert_ptr_equal(own_memrchr(page, -2, size), memrchr(page, -2, size));
            for (size_t wanted = 0; wanted < 20; wanted++) {
                const uint8_t *last = page + PAGE - wanted;
                assert_ptr_equal(own_memmem(bytes, size, last, wanted), memmem(bytes, size, last, wanted));
                assert_ptr_equal(own_memmem(bytes, size, page, wanted), memmem(bytes, size, page, wanted));
            }
        }
    }
}

static void compare_pair(const char *text, const char *other)
{
    assert_int_equal(sign(own_strcmp(text, other)), sign(strcmp(text, other)));
    for (size_t limit = 0; limit < 5; limit++) {
        assert_int_equal(sign(own_strncmp(text, other, limit)), sign(strncmp(text, other, limit)));
        assert_int_equal(own_strnlen(text, limit), strnlen(text, limit));
    }
    assert_ptr_equal(own_strchr(text, *other), strchr(text, *other));
    assert_ptr_equal(own_strrchr(text, *other), strrchr(text, *other));
    assert_ptr_equal(own_strstr(text, other), strstr(text, other));
    assert_ptr_equal(own_strpbrk(text, other), strpbrk(text, other));
    assert_int_equal(own_strspn(text, other), strspn(text, other));
    assert_int_equal(own_strcspn(text, other), strcspn(text, other));
}

static void test_string_functions_give_the_same_answers(void **state)
{
    (void)state;
    static const char *const texts[] = {"", "a", "ab", "aab", "ba", "/", "a/b/", "/a/ab", "\xe9", "a\xe9/b"};
    const size_t count = sizeof texts / sizeof *texts;
    for (size_t i = 0; i < count; i++) {
        char *text = (char *)page + PAGE - strlen(texts[i]) - 1;
        assert_ptr_equal(own_stpcpy(text, texts[i]), page + PAGE - 1);
        assert_string_equal(own_strcpy((char *)page, text), texts[i]);
        assert_int_equal(own_strlen(text), strlen(text));
        assert_ptr_equal(own_basename(text), basename(text));
        for (size_t j = 0; j < count; j++)
            compare_pair(text, texts[j]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_moves_overlap_in_both_directions),
        cmocka_unit_test(test_copies_and_fills_change_their_range_alone),
        cmocka_unit_test(test_first_difference_decides_a_comparison),
        cmocka_unit_test(test_searches_find_the_same_place),
        cmocka_unit_test(test_string_functions_give_the_same_answers),
    };
    return cmocka_run_group_tests(tests, map_page, NULL);
}
