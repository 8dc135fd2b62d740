#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/analysis/heap/suppressions.h"
#include "decoder/analysis/limit.h"
#include "decoder/base/text.h"

static bool parse(struct suppressions *suppressions, const char *text, struct error *error)
{
    suppressions_init(suppressions);
    g_autoptr(GPtrArray) lines = text_split_lines(text, strlen(text));
    return suppressions_parse(suppressions, lines, error);
}

static bool hides(const char *text, const char *name)
{
    struct suppressions suppressions;
    struct error error;
    assert_true(parse(&suppressions, text, &error));
    bool matches = suppressions_match(&suppressions, name);
    suppressions_deinit(&suppressions);
    return matches;
}

static void test_a_pattern_matches_as_in_leak_sanitizer(void **state G_GNUC_UNUSED)
{
    assert_true(hides("leak:cache", "grow_cache_table"));
    assert_true(hides("leak:grow*table", "grow_cache_table"));
    assert_true(hides("leak:^grow*table$", "grow_table_table"));
    assert_true(hides("leak:operator[]", "Map::operator[](int)"));
    assert_false(hides("leak:^cache", "grow_cache"));
    assert_false(hides("leak:cache$", "cache_table"));
    assert_false(hides("leak:^cache$", "cachecache"));
    assert_false(hides("leak:ab*ba$", "aba"));
    assert_false(hides("leak:*", NULL));
    assert_false(hides("leak:*", ""));
}

static void test_comments_blanks_and_windows_files_are_taken(void **state G_GNUC_UNUSED)
{
    assert_true(hides("\xef\xbb\xbf# known\r\n\r\n\tleak: parse$ \r\nleak:other", "parse"));
    assert_true(hides("leak:parse$  # until the next release", "parse"));
    assert_false(hides("leak:{lambda()#1}", "main::{lambda()#2}"));
}

static void test_a_bad_line_is_named(void **state G_GNUC_UNUSED)
{
    struct suppressions suppressions;
    struct error error;
    assert_false(parse(&suppressions, "leak:a\nrace:b\n", &error));
    assert_string_equal(error.message, "line 2: expected `leak:PATTERN`, found 'race:b'");
    suppressions_deinit(&suppressions);
    assert_false(parse(&suppressions, "# known\n{\n  name\n  Memcheck:Leak\n  fun:malloc\n}\n", &error));
    assert_non_null(strstr(error.message, "line 2: this is valgrind's format"));
    suppressions_deinit(&suppressions);
}

static const char *const fields[] = {"live_bytes", "calls", "self_ns", NULL};

static bool passes(const char *text, double value)
{
    struct limit limit;
    struct error error;
    assert_true(limit_parse(&limit, text, fields, &error));
    return limit_is_passed(&limit, value);
}

static void test_a_limit_takes_its_fields_unit(void **state G_GNUC_UNUSED)
{
    assert_false(passes("live_bytes>1M", 1048576));
    assert_true(passes("live_bytes >= 1MiB", 1048576));
    assert_true(passes("self_ns>1.5ms", 1500001));
    assert_true(passes("calls<3", 2));
}

static void test_a_bad_limit_is_explained(void **state G_GNUC_UNUSED)
{
    struct limit limit;
    struct error error;
    assert_false(limit_parse(&limit, "live_byte>1", fields, &error));
    assert_non_null(strstr(error.message, "'live_bytes'?"));
    assert_false(limit_parse(&limit, "live_bytes", fields, &error));
    assert_non_null(strstr(error.message, "Quote"));
    assert_false(limit_parse(&limit, "calls>nan", fields, &error));
    assert_false(limit_parse(&limit, "calls>", fields, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pattern_matches_as_in_leak_sanitizer),
        cmocka_unit_test(test_comments_blanks_and_windows_files_are_taken),
        cmocka_unit_test(test_a_bad_line_is_named),
        cmocka_unit_test(test_a_limit_takes_its_fields_unit),
        cmocka_unit_test(test_a_bad_limit_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
