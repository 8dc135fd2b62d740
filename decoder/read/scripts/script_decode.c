#include "decoder/read/scripts/script_decode.h"

#include <inttypes.h>

#include "decoder/read/scripts/image_scripts.h"
#include "decoder/read/scripts/jit_frames.h"
#include "decoder/read/scripts/script_collect.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/run.h"
#include "recorder/format/stack_records.h"

enum { NUMBERS_MAX = 11 };

struct stored_frame {
    uint64_t id, kind, function, line, number;
};

struct record {
    uint64_t numbers[NUMBERS_MAX];
    struct cursor text;
};

static const char *text_of(struct image *image, const struct record *record)
{
    size_t size = cursor_left(&record->text);
    return size ? interned_add_string(&image->recording->interned, record->text.next, size) : NULL;
}

static GBytes *bytes_of(const struct record *record)
{
    return g_bytes_new(record->text.next, cursor_left(&record->text));
}

static struct stored_function *function_numbered(struct image *image, uint64_t id)
{
    GHashTable *functions = image_scripts(image)->functions;
    struct stored_function *function = g_hash_table_lookup(functions, &id);
    if (!function) {
        function = g_new0(struct stored_function, 1);
        function->id = id;
        g_hash_table_insert(functions, &function->id, function);
    }
    return function;
}

static void keep_runtime(struct image *image, const struct record *record)
{
    struct image_scripts *scripts = image_scripts(image);

    if (record->numbers[0] == RUNTIME_PYTHON)
        problems_add_note(
            &image->recording->problems,
            "Python reuses freed tuples, lists, dicts and floats, which then keep the line of their "
            "first use. The strings and other objects in them have their own.");
    if (record->numbers[0] == RUNTIME_V8) {
        scripts->v8_major = (unsigned)record->numbers[1];
        scripts->v8_minor = (unsigned)record->numbers[2];
    }
}

static void keep_function(struct image *image, const struct record *record)
{
    struct stored_function *function = function_numbered(image, record->numbers[0]);
    function->line = (uint32_t)record->numbers[1];
    function->file = text_of(image, record);
    if (function->file && !function->line && !function->name)
        function->name = "main chunk";
}

static void keep_text(struct image *image, const struct record *record)
{
    struct stored_function *function = function_numbered(image, record->numbers[0]);
    if (record->numbers[1] == SCRIPT_TEXT_NAME)
        function->name = text_of(image, record);
    else if (record->numbers[1] == SCRIPT_TEXT_DIRECTORY)
        function->directory = text_of(image, record);
}

static void keep_frame(struct image *image, const struct record *record)
{
    g_array_append_vals(image_scripts(image)->frames, record->numbers, 1);
}

static void keep_lines(struct image *image, const struct record *record)
{
    struct stored_lines lines = {.bitmap = bytes_of(record)};
    memcpy(&lines, record->numbers, offsetof(struct stored_lines, bitmap));
    g_array_append_val(image_scripts(image)->lines, lines);
}

static void keep_trace(struct image *image, const struct record *record)
{
    struct stored_trace trace = {.abort_text = text_of(image, record)};
    memcpy(&trace, record->numbers, offsetof(struct stored_trace, abort_text));
    g_array_append_val(image_scripts(image)->traces, trace);
}

static void keep_piece(struct image *image, const struct record *record)
{
    struct stored_piece piece = {record->numbers[0], record->numbers[1], record->numbers[2],
                                 bytes_of(record)};
    g_array_append_val(image_scripts(image)->pieces, piece);
}

enum tail { TAIL_NONE, TAIL_TEXT, TAIL_BYTES };

/* In the order of enum script_record_kind. */
static const struct record_kind {
    const char *name;
    const char *numbers[NUMBERS_MAX + 1];
    enum tail tail;
    void (*keep)(struct image *image, const struct record *record);
} kinds[] = {
    {"script runtime", {"kind", "major", "minor"}, TAIL_NONE, keep_runtime},
    {"script function", {"id", "line"}, TAIL_TEXT, keep_function},
    {"script text", {"function", "which"}, TAIL_TEXT, keep_text},
    {"script frame", {"id", "kind", "function", "line", "number"}, TAIL_NONE, keep_frame},
    {"script lines", {"function", "region", "counter", "first_line", "line_count"}, TAIL_BYTES, keep_lines},
    {"trace",
     {"ticks", "outcome", "number", "parent", "exit", "function", "line", "abort_function", "abort_line",
      "abort_code", "abort_number"},
     TAIL_TEXT,
     keep_trace},
    {"piece of a JIT's file", {"kind", "file", "offset"}, TAIL_BYTES, keep_piece},
};

static void describe(GString *out, const struct record_kind *kind, const struct record *record)
{
    g_string_append(out, kind->name);
    for (size_t i = 0; kind->numbers[i]; i++)
        g_string_append_printf(out, " %s=%" PRIu64, kind->numbers[i], record->numbers[i]);
    if (kind->tail == TAIL_TEXT && cursor_left(&record->text))
        g_string_append_printf(out, " %.*s", (int)cursor_left(&record->text),
                               (const char *)record->text.next);
    else if (kind->tail == TAIL_BYTES)
        g_string_append_printf(out, " bytes=%zu", cursor_left(&record->text));
}

static void clear_lines(void *lines)
{
    g_bytes_unref(((struct stored_lines *)lines)->bitmap);
}

static void clear_piece(void *piece)
{
    g_bytes_unref(((struct stored_piece *)piece)->bytes);
}

static void make_tables(struct image_scripts *scripts)
{
    scripts->functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    scripts->frames = g_array_new(false, false, sizeof(struct stored_frame));
    scripts->lines = g_array_new(false, false, sizeof(struct stored_lines));
    scripts->traces = g_array_new(false, false, sizeof(struct stored_trace));
    scripts->pieces = g_array_new(false, false, sizeof(struct stored_piece));
    g_array_set_clear_func(scripts->lines, clear_lines);
    g_array_set_clear_func(scripts->pieces, clear_piece);
}

static bool read_record(const struct record_kind *kind, struct cursor *fields, struct record *record)
{
    for (size_t i = 0; kind->numbers[i]; i++)
        if (!cursor_read_varint(fields, &record->numbers[i]))
            return error_at(fields, "a %s has no %s", kind->name, kind->numbers[i]);
    if (kind->tail != TAIL_NONE && !cursor_read_counted(fields, &record->text))
        return error_at(fields, "a %s is cut short", kind->name);
    if (kind->keep == keep_frame && record->numbers[1] > SCRIPT_FRAME_TRACE)
        return error_at(fields, "unknown kind of location %" PRIu64, record->numbers[1]);
    if (kind->keep == keep_frame && record->numbers[0] > DEFINITION_ID_MAX)
        return error_at(fields, "a script frame has the impossible id %" PRIu64, record->numbers[0]);
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned number, struct cursor *fields)
{
    if (decoder->channel != CHANNEL_DEFINITIONS || number - EXTENDED_SCRIPT >= G_N_ELEMENTS(kinds))
        return true;
    const struct record_kind *kind = &kinds[number - EXTENDED_SCRIPT];
    struct record record = {0};
    if (!read_record(kind, fields, &record))
        return false;
    if (decoder->description) {
        describe(decoder->description, kind, &record);
        return true;
    }
    if (!image_scripts(decoder->image)->functions)
        make_tables(image_scripts(decoder->image));
    kind->keep(decoder->image, &record);
    return true;
}

static void define_frame(struct image *image, const struct stored_frame *frame)
{
    static const enum location_kind location_kinds[] = {
        [SCRIPT_FRAME_INTERNAL] = LOCATION_INTERNAL,
        [SCRIPT_FRAME_BUILTIN] = LOCATION_NATIVE,
        [SCRIPT_FRAME_LINE] = LOCATION_SCRIPT,
        [SCRIPT_FRAME_TRACE] = LOCATION_TRACE,
    };
    const struct stored_function *function = image_script_function(image, frame->function);
    struct location location = {
        .kind = location_kinds[frame->kind],
        .function = function->name,
        .file = function->file,
        .line = (uint32_t)frame->line,
        .column = frame->kind == SCRIPT_FRAME_LINE ? (uint32_t)frame->number : 0,
        .function_line = function->line,
        .address = frame->kind == SCRIPT_FRAME_BUILTIN ? frame->number : 0,
        .trace = frame->kind == SCRIPT_FRAME_TRACE ? (uint32_t)frame->number : 0,
    };
    g_autofree char *label = NULL;
    if (location.trace) {
        label = g_strdup_printf("%s%s(trace %" PRIu32 ")", function->name ?: "", function->name ? " " : "",
                                location.trace);
        location.function = label;
        problems_add_note(&image->recording->problems,
                          "what a compiled trace allocates is shown at the line where the trace starts; with "
                          "jit.off() or luajit -joff, each line has its own");
    }
    stack_decoder_define_frame(image, (uint32_t)frame->id, &location);
}

/* `all` asks for scripts only in case there are any. */
static void note_absence(const struct image *image)
{
    const struct run *run = run_image_of(image)->run;
    uint32_t only_with_all = RECORDED_CALLS | RECORDED_COVERAGE | RECORDED_MAPPINGS;
    if (run_image_at(run, 0) != run_image_of(image) ||
        (image->identity.recorded & only_with_all) == only_with_all)
        return;
    for (unsigned i = 0; i < run->images->len; i++) {
        const struct image_scripts *scripts = image_scripts(&run_image_at(run, i)->image);
        if (scripts && scripts->functions)
            return;
    }
    problems_add_note(&image->recording->problems, "no script runtime was recognised; Python, Lua 5.1, 5.3 "
                                                   "and 5.4, LuaJIT 2.1, Node and SpiderMonkey are known");
}

static void defined(struct image *image)
{
    const GArray *frames = image_scripts(image)->frames;
    for (unsigned i = 0; frames && i < frames->len; i++)
        define_frame(image, &g_array_index(frames, struct stored_frame, i));
    if (image->identity.recorded & RECORDED_SCRIPTS) {
        jit_frames_open(image);
        note_absence(image);
    }
}

static void close_image(struct image *image)
{
    struct image_scripts *scripts = image_scripts(image);
    jit_frames_close(image);
    g_clear_pointer(&scripts->functions, g_hash_table_unref);
    g_clear_pointer(&scripts->frames, g_array_unref);
    g_clear_pointer(&scripts->lines, g_array_unref);
    g_clear_pointer(&scripts->traces, g_array_unref);
    g_clear_pointer(&scripts->pieces, g_array_unref);
}

const struct family scripts_family = {
    .first_extended = EXTENDED_SCRIPT,
    .end_extended = EXTENDED_HITS,
    .amend_events = jit_frames_rename,
    .collect = scripts_collect,
    .image_state_size = sizeof(struct image_scripts),
    .decode_extended = decode_extended,
    .defined = defined,
    .close = close_image,
};
