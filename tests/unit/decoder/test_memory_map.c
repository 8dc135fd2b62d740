#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/read/memory/memory_map.h"
#include "recorder/base/smaps.h"
#include "recorder/base/varint.h"

static enum area_kind kind_of(struct smaps_parser *parser, const char *heading)
{
    assert_false(smaps_take_line(parser, heading));
    assert_true(smaps_take_line(parser, "VmFlags: rd mr"));
    return parser->area.kind;
}

static void test_areas_are_told_by_name_rights_and_neighbour(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *heading;
        enum area_kind kind;
    } areas[] = {
        {"1000-2000 r-xp 00000000 fe:00 7     /opt/my app/[heap]", AREA_FILE},
        {"2000-3000 rw-p 00000000 00:00 0     [heap]", AREA_BREAK},
        {"3000-4000 rw-s 00000000 00:01 9     /dev/zero (deleted)", AREA_SHARED},
        {"4000-5000 rw-s 00000000 00:01 0     /SYSV0052e2c1 (deleted)", AREA_SHARED},
        {"5000-6000 rw-s 00000000 fe:00 8     /var/lib/data.db", AREA_FILE},
        {"6000-7000 rw-s 00000000 fe:00 5     /run/r/12-00ab.trace (deleted)", AREA_RECORDER},
        {"6000-7000 r-xp 00001000 fe:00 6     /home/u/.cache/libtrace/0a-0.libtrace-copy", AREA_RECORDER},
        {"7000-8000 ---p 00000000 00:00 0 ", AREA_ANONYMOUS},
        {"8000-9000 rw-p 00000000 00:00 0 ", AREA_STACK},
        {"9000-a000 rw-p 00000000 00:00 0     [anon:pool]", AREA_ANONYMOUS},
        {"a000-400a000 ---p 00000000 00:00 0 ", AREA_ANONYMOUS},
        {"400a000-400b000 rw-p 00000000 00:00 0", AREA_ANONYMOUS},
    };
    struct smaps_parser parser = {0};
    for (size_t index = 0; index < G_N_ELEMENTS(areas); index++)
        assert_int_equal(kind_of(&parser, areas[index].heading), areas[index].kind);
}

static void test_figures_are_not_taken_from_labels_that_look_alike(void **state G_GNUC_UNUSED)
{
    const char *const lines[] = {"1000-9000 rw-p 00000000 00:00 0",
                                 "Rss:   16 kB",
                                 "Pss:   12 kB",
                                 "Pss_Dirty:  4 kB",
                                 "Swap:   8 kB",
                                 "SwapPss:  1 kB",
                                 "Anonymous:  16 kB"};
    struct smaps_parser parser = {0};
    for (size_t index = 0; index < G_N_ELEMENTS(lines); index++)
        assert_false(smaps_take_line(&parser, lines[index]));
    assert_int_equal(parser.area.end, 0x9000);
    assert_int_equal(parser.area.resident, 16 << 10);
    assert_int_equal(parser.area.proportional, 12 << 10);
    assert_int_equal(parser.area.swapped, 8 << 10);
}

struct map_record {
    unsigned kind;
    size_t count;
    uint64_t fields[7];
};

static const struct map_record whole[] = {
    {EXTENDED_MAP_AREA, 7, {0, 0x10000, 0x4000, AREA_DATA, 0x1000, 0, 0}},
    {EXTENDED_MAP_AREA, 7, {1, 0x20000, 0x4000, AREA_ANONYMOUS, 0x2000, 0, 0}},
    {EXTENDED_MAP_PAGES, 3, {0x20000, 1, 5}},
    {EXTENDED_MAP_END, 3, {2, 4096, 0}},
};

/* The record `spoiled` is left out, or only loses its last byte. */
static struct memory_map *read_map(size_t spoiled, bool is_cut)
{
    struct memory_map *partial = NULL, *map = NULL;
    for (size_t index = 0; index < G_N_ELEMENTS(whole); index++) {
        uint8_t bytes[7 * VARINT_MAX_SIZE], *end = bytes;
        for (size_t field = 0; field < whole[index].count; field++)
            end = put_varint(end, whole[index].fields[field]);
        struct event event = {.detail = (uint16_t)whole[index].kind,
                              .payload = bytes,
                              .size = (uint64_t)(end - bytes) - (index == spoiled)};
        if (index != spoiled || is_cut)
            map = memory_map_take_event(&partial, &event);
    }
    memory_map_free(partial);
    return map;
}

static void test_records_give_their_map(void **state G_GNUC_UNUSED)
{
    struct memory_map *map = read_map(SIZE_MAX, false);
    assert_int_equal(memory_map_resident_bytes(map), 0x3000);
    assert_int_equal(memory_map_area(map, 1)->group_count, 1);
    assert_int_equal(g_array_index(map->groups, struct page_group, 0).first, 0x20);
    assert_int_equal(g_array_index(map->groups, struct page_group, 0).resident, 5);
    memory_map_free(map);
}

static void test_map_with_a_cut_record_or_a_missing_area_is_ignored(void **state G_GNUC_UNUSED)
{
    for (size_t index = 0; index < G_N_ELEMENTS(whole); index++) {
        assert_null(read_map(index, true));
        if (whole[index].kind != EXTENDED_MAP_PAGES)
            assert_null(read_map(index, false));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_areas_are_told_by_name_rights_and_neighbour),
        cmocka_unit_test(test_figures_are_not_taken_from_labels_that_look_alike),
        cmocka_unit_test(test_records_give_their_map),
        cmocka_unit_test(test_map_with_a_cut_record_or_a_missing_area_is_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
