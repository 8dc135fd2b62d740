#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/read/scripts/jit_code.h"
#include "decoder/read/scripts/v8_names.h"
#include "recorder/format/jitdump.h"

enum { CODE = 0x1000, CODE_SIZE = 0x200, V8_SHIFT = 0x40 };

struct fixture {
    GByteArray *file;
    struct jit_code code;
    struct error error;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    struct jitdump_header header = {.magic = JITDUMP_MAGIC, .size = sizeof header};
    fixture->file = g_byte_array_append(g_byte_array_new(), (const void *)&header, sizeof header);
    jit_code_init(&fixture->code);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    g_byte_array_unref(fixture->file);
    jit_code_deinit(&fixture->code);
    g_free(fixture);
    return 0;
}

static void add(struct fixture *fixture, enum jitdump_kind kind, uint64_t time, const void *fields,
                size_t size, const void *tail, size_t tail_size)
{
    struct jitdump_record record = {kind, (uint32_t)(sizeof record + size + tail_size), time};
    g_byte_array_append(fixture->file, (const void *)&record, sizeof record);
    g_byte_array_append(g_byte_array_append(fixture->file, fields, size), tail, tail_size);
}

static void add_load(struct fixture *fixture, uint64_t time, const char *name)
{
    struct jitdump_load load = {.address = CODE, .size = CODE_SIZE, .index = time};
    add(fixture, JITDUMP_LOAD, time, &load, sizeof load, name, strlen(name) + 1);
}

static void add_position(struct fixture *fixture, uint64_t offset, const char *file, size_t size)
{
    struct {
        struct jitdump_debug debug;
        struct jitdump_position position;
    } fields = {{CODE, 1}, {CODE + offset, 9, 13}};
    add(fixture, JITDUMP_DEBUG, 0, &fields, sizeof fields, file, size);
}

static bool read_dump(struct fixture *fixture)
{
    bool intact = jit_code_read_jitdump(
        &fixture->code, cursor_over(fixture->file->data, fixture->file->len, &fixture->error));
    jit_code_sort(&fixture->code);
    return intact;
}

static struct location named(struct fixture *fixture, uint64_t address, uint64_t from, uint64_t until)
{
    struct location location = {.address = address};
    jit_code_name(&fixture->code, (struct jit_period){from, until}, &location);
    return location;
}

static void test_replaced_code_has_no_name_around_the_moment(void **state)
{
    add_load(*state, 100, "old");
    add_load(*state, 200, "new");
    assert_true(read_dump(*state));
    assert_string_equal(named(*state, CODE, 150, 160).function, "old");
    assert_null(named(*state, CODE, 195, 205).function);
    assert_string_equal(named(*state, CODE, 200, 210).function, "new");
    assert_null(named(*state, CODE + CODE_SIZE, 200, 210).function);
}

static void test_moved_code_keeps_its_positions(void **state)
{
    struct jitdump_move move = {.old_address = CODE, .address = 5 * CODE, .index = 100};
    add_position(*state, 8, "a.toy", sizeof "a.toy");
    add_load(*state, 100, "moves");
    add(*state, JITDUMP_MOVE, 200, &move, sizeof move, "", 0);
    assert_true(read_dump(*state));
    assert_int_equal(named(*state, 5 * CODE + 7, 300, 300).line, 0);
    assert_int_equal(named(*state, 5 * CODE + 8, 300, 300).line, 9);
}

static void test_only_optimised_v8_code_has_positions_whatever_bytes_name_the_file(void **state)
{
    struct fixture *fixture = *state;
    fixture->code.v8_major = 11;
    fixture->code.v8_minor = 3;
    add_position(fixture, V8_SHIFT, "\0\x7f\0 b.js", sizeof "/a/ b.js");
    add_load(fixture, 100, "JS:^get size /a/ b.js:6:15");
    add_position(fixture, V8_SHIFT, "\0\x7f\0 b.js", sizeof "/a/ b.js");
    add_load(fixture, 200, "JS:*get size /a/ b.js:6:15");
    assert_true(read_dump(fixture));
    assert_int_equal(named(fixture, CODE, 100, 100).line, 0);
    struct location location = named(fixture, CODE, 200, 200);
    assert_string_equal(location.function, "get size");
    assert_string_equal(location.file, "/a/ b.js");
    assert_int_equal(location.function_line, 6);
    assert_int_equal(location.line, 9);
    assert_int_equal(location.column, 13);
}

static void test_older_v8_names_have_no_column(void **state)
{
    struct location location =
        v8_location("LazyCompile:~ node:fs:12", NULL, ((struct fixture *)*state)->code.strings);
    assert_null(location.function);
    assert_string_equal(location.file, "node:fs");
    assert_int_equal(location.function_line, 12);
}

static void test_v8_code_for_one_closure_has_the_name_of_its_function(void **state)
{
    GStringChunk *strings = ((struct fixture *)*state)->code.strings;
    assert_string_equal(v8_location("JS:*'hot /a.js:6:15", NULL, strings).function, "hot");
    assert_string_equal(v8_location("JS:+'hot /a.js:6:15", NULL, strings).function, "hot");
    assert_null(v8_location("JS:*' /a.js:6:15", NULL, strings).function);
    assert_string_equal(v8_location("JS:~'quoted' /a.js:6:15", NULL, strings).function, "'quoted'");
}

static void test_regular_expression_has_one_name_in_all_versions_of_v8(void **state)
{
    GStringChunk *strings = ((struct fixture *)*state)->code.strings;
    assert_string_equal(v8_location("RegExp:'a+", NULL, strings).function, "RegExp:'a+");
    assert_string_equal(v8_location("RegExp.> src: ''a+' flags: 'g'", NULL, strings).function, "RegExp:'a+");
}

static void test_bad_record_is_named_and_keeps_those_before(void **state)
{
    struct fixture *fixture = *state;
    add_load(fixture, 100, "kept");
    g_byte_array_append(fixture->file, (const void *)&(struct jitdump_record){.size = 3},
                        sizeof(struct jitdump_record));
    assert_false(read_dump(fixture));
    assert_non_null(strstr(fixture->error.message, "3 bytes"));
    assert_string_equal(named(fixture, CODE, 100, 100).function, "kept");
}

static void test_perf_map_goes_on_after_a_bad_line_and_drops_a_cut_one(void **state)
{
    static const char map[] = "0x1000 0x10 a b\r\nnonsense\n2000 10 c\n3000 10 cut sh";
    struct fixture *fixture = *state;
    assert_false(jit_code_read_perf_map(&fixture->code, cursor_over(map, sizeof map - 1, &fixture->error)));
    jit_code_sort(&fixture->code);
    assert_string_equal(named(fixture, 0x100f, 0, 0).function, "a b");
    assert_string_equal(named(fixture, 0x2000, 0, 0).function, "c");
    assert_null(named(fixture, 0x3000, 0, 0).function);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_replaced_code_has_no_name_around_the_moment),
        TEST(test_moved_code_keeps_its_positions),
        TEST(test_only_optimised_v8_code_has_positions_whatever_bytes_name_the_file),
        TEST(test_older_v8_names_have_no_column),
        TEST(test_v8_code_for_one_closure_has_the_name_of_its_function),
        TEST(test_regular_expression_has_one_name_in_all_versions_of_v8),
        TEST(test_bad_record_is_named_and_keeps_those_before),
        TEST(test_perf_map_goes_on_after_a_bad_line_and_drops_a_cut_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
