#include "recorder/heap/heap_events.h"
#include "recorder/scripts/script_frames.h"
#include "tests/unit/round_trip/own_recording.h"

static uint32_t stack_of_frame(struct buffer *buffer, void *frame)
{
    (void)buffer;
    return stacks_push(0, *(uint32_t *)frame);
}

static void allocate_in(enum script_frame_kind kind, struct script_function *function, uint32_t line,
                        uint64_t number)
{
    uint32_t frame = script_frame(kind, function, line, number);
    heap_allocated_by(stack_of_frame, &frame, (void *)4096, 1);
}

static GArray *read_allocations(size_t count)
{
    GArray *events = own_recording_read(1 << EVENT_ALLOCATION);
    assert_int_equal(events->len, count);
    return events;
}

static const struct location *location_of(GArray *events, size_t index)
{
    const struct interned *interned = own_recording_interned();
    return interned_location(
        interned, interned_stack(interned, g_array_index(events, struct event, index).stack).location);
}

static void test_each_kind_of_frame(UNUSED_STATE)
{
    const struct script_chunk *chunk = script_chunk_of("@/srv/app.lua");
    script_chunk_name_line(chunk, 10, "serve");
    allocate_in(SCRIPT_FRAME_LINE, script_function_at(chunk, 10, 0), 12, 0);
    allocate_in(SCRIPT_FRAME_TRACE, script_function_at(chunk, 10, 0), 13, 65535);
    allocate_in(SCRIPT_FRAME_INTERNAL, script_function_named("collector"), 0, 0);
    GArray *events = read_allocations(3);
    const struct location *line = location_of(events, 0), *trace = location_of(events, 1);
    assert_int_equal(line->kind, LOCATION_SCRIPT);
    assert_string_equal(line->function, "serve");
    assert_string_equal(line->file, "/srv/app.lua");
    assert_int_equal(line->function_line, 10);
    assert_int_equal(line->line, 12);
    assert_int_equal(trace->kind, LOCATION_TRACE);
    assert_int_equal(trace->trace, 65535);
    assert_int_equal(trace->line, 13);
    assert_int_equal(location_of(events, 2)->kind, LOCATION_INTERNAL);
    assert_string_equal(location_of(events, 2)->function, "collector");
}

static void test_chunk_names(UNUSED_STATE)
{
    const char *const names[][2] = {{"=stdin", "stdin"},
                                    {"@/a b/\xc3\xa9\xff\n.lua", "/a b/\xc3\xa9\xff\n.lua"},
                                    {"scripts/init.lua", "scripts/init.lua"},
                                    {"return 1", "[string \"return 1\"]"},
                                    {"x = 1\ny = 2", "[string \"x = 1...\"]"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        allocate_in(SCRIPT_FRAME_LINE, script_function_at(script_chunk_of(names[i][0]), 0, 0), 1, 0);
    GArray *events = read_allocations(G_N_ELEMENTS(names));
    for (size_t i = 0; i < events->len; i++)
        assert_string_equal(location_of(events, i)->file, names[i][1]);
}

/* Their definitions fill several blocks. */
static void test_random_frames(UNUSED_STATE)
{
    enum { COUNT = 20000, NAME_SIZE = 32 };
    static struct {
        char file[NAME_SIZE], name[NAME_SIZE];
        uint32_t function_line, line;
    } frames[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        frames[i].function_line = (uint32_t)random_of_bits(31);
        frames[i].line = (uint32_t)random_of_bits(31);
        g_snprintf(frames[i].file, NAME_SIZE, "@/random/%u.lua", (unsigned)random_of_bits(10));
        g_snprintf(frames[i].name, NAME_SIZE, "f%u", frames[i].function_line);
        const struct script_chunk *chunk = script_chunk_of(frames[i].file);
        script_chunk_name_line(chunk, frames[i].function_line, frames[i].name);
        allocate_in(SCRIPT_FRAME_LINE, script_function_at(chunk, frames[i].function_line, 0), frames[i].line,
                    0);
    }
    GArray *events = read_allocations(COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        const struct location *location = location_of(events, i);
        assert_string_equal(location->file, frames[i].file + 1);
        assert_string_equal(location->function, frames[i].name);
        assert_int_equal(location->function_line, frames[i].function_line);
        assert_int_equal(location->line, frames[i].line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_of_frame),
        cmocka_unit_test(test_chunk_names),
        cmocka_unit_test(test_random_frames),
    };
    return cmocka_run_group_tests(tests, own_recording_start, own_recording_remove);
}
