#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "recorder/session/inherited_environment.h"

static char complaint[INHERITED_COMPLAINT_SIZE];

static struct settings settings_of(char *entry)
{
    struct settings settings;
    assert_true(inherited_settings_read((char *[]){"HOME=/", entry, NULL}, &settings, complaint));
    assert_string_equal(complaint, "");
    return settings;
}

static void test_kinds_are_read_as_people_type_them(void **state)
{
    (void)state;
    assert_int_equal(settings_of("LIBTRACE_RECORD=").recorded, RECORDED_HEAP | RECORDED_INSTRUMENTED_CALLS);
    assert_int_equal(settings_of("LIBTRACE_RECORD= Heap , MAPPINGS,\r").recorded,
                     RECORDED_HEAP | RECORDED_MAPPINGS);
    assert_int_equal(settings_of("LIBTRACE_RECORD=scripts").recorded, RECORDED_SCRIPTS | RECORDED_HEAP);
    assert_int_equal(settings_of("LIBTRACE_RECORD=scripts,coverage").recorded,
                     RECORDED_SCRIPTS | RECORDED_COVERAGE);
    assert_false(settings_of("LIBTRACE_RECORD=all").named & RECORDED_COVERAGE);
}

static void test_sizes_and_switches_are_read_as_people_type_them(void **state)
{
    (void)state;
    assert_int_equal(settings_of("LIBTRACE_MAX_SIZE=64MiB").max_size, 64 << 20);
    assert_int_equal(settings_of("LIBTRACE_SAMPLE=512k").sample_interval, 512 << 10);
    assert_false(settings_of("LIBTRACE_FOLLOW=No").follow);
    assert_true(settings_of("LIBTRACE_START=Stopped ").start_stopped);
}

static void test_inherited_run_needs_its_own_directory(void **state)
{
    (void)state;
    char entry[64 + INHERITED_RUN_TEXT_SIZE];
    inherited_run_write(stpcpy(entry, RUN_VARIABLE "="), (struct inherited_run){.run_id = 7, .launch = 3},
                        "/here");
    struct inherited_run inherited;
    inherited_run_read((char *[]){entry, "LIBTRACE_DIR=/here", NULL}, &inherited);
    assert_true(inherited.run_id == 7 && inherited.launch == 3);
    inherited_run_read((char *[]){entry, "LIBTRACE_DIR=/there", NULL}, &inherited);
    assert_true(inherited.run_id == 0 && inherited.descriptor == -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_kinds_are_read_as_people_type_them),
                                       cmocka_unit_test(test_sizes_and_switches_are_read_as_people_type_them),
                                       cmocka_unit_test(test_inherited_run_needs_its_own_directory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
