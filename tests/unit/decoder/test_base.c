#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "decoder/base/cursor.h"
#include "decoder/base/json.h"
#include "decoder/base/location.h"
#include "decoder/base/number_map.h"
#include "decoder/base/problems.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "recorder/base/checksum.h"

static void test_sizes_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const char *const same[] = {"64m",       "64M",    "64MB",     "64MiB",
                                       " 64 mib\r", "65536k", "67108864", "0.0625G"};
    static const char *const wrong[] = {"", "M", "-1", "64X", "64MM", "6,4M", "1e9", "99999999999999T"};
    uint64_t size;
    for (size_t index = 0; index < G_N_ELEMENTS(same); index++) {
        assert_true(units_parse_size(same[index], &size));
        assert_int_equal(size, 64 << 20);
        assert_false(units_parse_size(wrong[index], &size));
    }
}

static void test_durations_need_a_unit(void **state)
{
    (void)state;
    uint64_t nanoseconds;
    assert_true(units_parse_duration("1.5s", &nanoseconds));
    assert_int_equal(nanoseconds, 1500000000);
    assert_true(units_parse_duration("1h 30min", &nanoseconds));
    assert_int_equal(nanoseconds, 5400000000000);
    assert_true(units_parse_duration("2ms", &nanoseconds));
    assert_int_equal(nanoseconds, 2000000);
    assert_true(units_parse_duration("0", &nanoseconds));
    assert_int_equal(nanoseconds, 0);
    assert_false(units_parse_duration("5", &nanoseconds));
    assert_false(units_parse_duration("5 years", &nanoseconds));
}

static void test_numbers_round_into_the_next_unit(void **state)
{
    (void)state;
    assert_string_equal(units_size(1023).text, "1023 B");
    assert_string_equal(units_size(1024 * 1024 - 1).text, "1.00 MiB");
    assert_string_equal(units_size(-1536).text, "-1.50 KiB");
    assert_string_equal(units_count(-1234567).text, "-1,234,567");
    assert_string_equal(units_duration(999.9e6).text, "1.00 s");
    assert_string_equal(units_duration(7500e9).text, "2h 05m");
}

static void test_only_all_is_a_hundred_percent(void **state)
{
    (void)state;
    assert_string_equal(units_percent(99999, 100000).text, "99.9%");
    assert_string_equal(units_percent(1, 100000).text, "<0.1%");
    assert_string_equal(units_percent(7, 7).text, "100%");
}

static void test_json_survives_hostile_text(void **state)
{
    (void)state;
    static const char hostile[] = "</script>\"\\\n\033\xff\xc3\xa9\0";
    char *text;
    size_t size;
    struct json json = json_to(open_memstream(&text, &size));
    json_begin_array(&json, NULL);
    json_bytes(&json, NULL, hostile, sizeof hostile - 1);
    json_signed(&json, NULL, INT64_MIN);
    json_double(&json, NULL, __builtin_nan(""));
    json_end_array(&json);
    fclose(json.out);
    assert_string_equal(text, "[\"\\u003c/script>\\\"\\\\\\u000a\\u001b\\ufffd\xc3\xa9\\u0000\","
                              "-9223372036854775808,null]\n");
    free(text);
}

static void test_printable_text_has_no_control_characters(void **state)
{
    (void)state;
    g_autofree char *text = text_printable("a\033[2J\n\x7f\xc2\x9b\xff\xc3\xa9");
    assert_string_equal(text, "a\\x1b[2J\\x0a\\x7f\\xc2\\x9b\\xff\xc3\xa9");
}

static void test_lines_are_the_same_however_they_were_saved(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
    } files[] = {{"\xc3\xa9\n\nb\n", 6},
                 {"\xef\xbb\xbf\xc3\xa9\r\n\r\nb", 10},
                 {"\xe9\r\rb\r", 5},
                 {"\xff\xfe\xe9\0\n\0\n\0b\0", 10}};
    for (size_t index = 0; index < G_N_ELEMENTS(files); index++) {
        g_autoptr(GPtrArray) lines = text_split_lines(files[index].bytes, files[index].size);
        assert_int_equal(lines->len, 3);
        assert_string_equal(lines->pdata[0], "\xc3\xa9");
        assert_string_equal(lines->pdata[1], "");
        assert_string_equal(lines->pdata[2], "b");
    }
}

static void test_nearest_word_is_offered_only_when_close(void **state)
{
    (void)state;
    static const char *const known[] = {"heap", "calls", "coverage", NULL};
    assert_string_equal(text_nearest("haep", known), "heap");
    assert_string_equal(text_nearest("cov", known), "coverage");
    assert_null(text_nearest("frobnicate", known));
}

static void test_cursor_stays_put_when_a_read_fails(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {0xac, 0x02, 0x05, 'a', 0x80};
    struct cursor cursor = cursor_over(bytes, sizeof bytes, NULL), part;
    uint64_t value = 0;
    assert_true(cursor_read_varint(&cursor, &value));
    assert_int_equal(value, 300);
    assert_false(cursor_read_counted(&cursor, &part));
    assert_true(cursor_skip(&cursor, 2));
    assert_false(cursor_read_varint(&cursor, &value));
    assert_int_equal(cursor_offset(&cursor), 4);
}

static void test_number_map_keeps_every_key_as_it_grows(void **state)
{
    (void)state;
    struct number_map map = {0};
    for (uint32_t index = 0; index < 10000; index++)
        number_map_put(&map, (uint64_t)index << 32, index + 1);
    for (uint32_t index = 0; index < 10000; index++)
        assert_int_equal(number_map_get(&map, (uint64_t)index << 32), index + 1);
    assert_int_equal(number_map_get(&map, 1), 0);
    number_map_deinit(&map);
}

static void test_notes_cannot_crowd_out_a_loss(void **state)
{
    (void)state;
    struct problems problems;
    problems_init(&problems);
    for (int index = 0; index < 5000; index++)
        problems_add_note(&problems, "note %d", index);
    assert_true(problems.complete);
    problems_add_loss(&problems, "lost");
    assert_false(problems.complete);
    assert_string_equal(problems.texts->pdata[0], "lost");
    problems_deinit(&problems);
}

static void test_location_id_follows_the_build_and_not_its_path(void **state)
{
    (void)state;
    struct module built = {"/a/app", {1, 2}, 2, 0}, moved = {"/b/app", {1, 2}, 2, 0};
    struct module rebuilt = {"/a/app", {1, 3}, 2, 0};
    struct location location = {.kind = LOCATION_NATIVE, .module = &built, .address = 0x1000};
    uint64_t id = location_id(&location);
    location.module = &moved;
    assert_int_equal(location_id(&location), id);
    location.module = &rebuilt;
    assert_int_not_equal(location_id(&location), id);
}

static void test_short_checksum_equals_the_bytewise_one(void **state)
{
    (void)state;
    uint64_t word = UINT64_C(0x0123456789abcdef);
    assert_int_equal(~checksum_bytes(CHECKSUM_SEED, "123456789", 9), 0xe3069283);
    for (unsigned size = 1; size <= 8; size++)
        assert_int_equal(checksum_short(0x89abcdef, word, size), checksum_bytes(0x89abcdef, &word, size));
}

static void test_checksum_of_a_block_equals_the_bytewise_one(void **state)
{
    (void)state;
    static uint8_t bytes[200000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i * i >> 7);
    static const size_t sizes[] = {0, 7, 49151, 49152, 49153, 98304, sizeof bytes - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        assert_int_equal(checksum_many_bytes(0x89abcdef, bytes + 1, sizes[i]),
                         checksum_bytes(0x89abcdef, bytes + 1, sizes[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sizes_are_read_as_people_type_them),
        cmocka_unit_test(test_durations_need_a_unit),
        cmocka_unit_test(test_numbers_round_into_the_next_unit),
        cmocka_unit_test(test_only_all_is_a_hundred_percent),
        cmocka_unit_test(test_json_survives_hostile_text),
        cmocka_unit_test(test_printable_text_has_no_control_characters),
        cmocka_unit_test(test_lines_are_the_same_however_they_were_saved),
        cmocka_unit_test(test_nearest_word_is_offered_only_when_close),
        cmocka_unit_test(test_cursor_stays_put_when_a_read_fails),
        cmocka_unit_test(test_number_map_keeps_every_key_as_it_grows),
        cmocka_unit_test(test_notes_cannot_crowd_out_a_loss),
        cmocka_unit_test(test_location_id_follows_the_build_and_not_its_path),
        cmocka_unit_test(test_short_checksum_equals_the_bytewise_one),
        cmocka_unit_test(test_checksum_of_a_block_equals_the_bytewise_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
