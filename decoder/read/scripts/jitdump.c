/* Reads recorder/format/jitdump.h. */
#include "recorder/format/jitdump.h"

#include <inttypes.h>

#include "decoder/base/number_map.h"
#include "decoder/read/scripts/jit_code.h"
#include "decoder/read/scripts/v8_names.h"

/* In place of a position's file: the same as the one before. */
#define SAME_FILE "\xff"

enum { PADDING_MAX = 7, LAST_V8_WITH_SAME_FILE = 10 };

struct description {
    struct jitdump_debug debug;
    struct cursor positions;
};

struct reader {
    struct jit_code *code;
    bool has_times;
    struct number_map described; /* address -> 1 + index into `descriptions` */
    GArray *descriptions;        /* struct description */
    struct number_map loaded;    /* code index -> 1 + index into the pieces */
};

static const char *read_text(struct cursor *cursor)
{
    const uint8_t *text, *end = cursor_left(cursor) ? memchr(cursor->next, 0, cursor_left(cursor)) : NULL;
    return end && cursor_read_bytes(cursor, (size_t)(end - cursor->next) + 1, &text) ? (const char *)text
                                                                                     : NULL;
}

static bool read_debug(struct reader *reader, struct cursor *fields)
{
    struct description description;
    if (!cursor_read(fields, &description.debug, sizeof description.debug))
        return error_at(fields, "a record of positions is too short");
    description.positions = *fields;
    g_array_append_val(reader->descriptions, description);
    number_map_put(&reader->described, description.debug.address, reader->descriptions->len);
    return true;
}

/* V8 writes the names of files from memory that it has freed, so only their size can be relied on. */
static bool skip_v8_file(const struct jit_code *code, struct cursor *cursor, const char *file, bool is_first)
{
    uint8_t end;
    size_t size = strlen(is_first || code->v8_major > LAST_V8_WITH_SAME_FILE ? file : SAME_FILE);
    return cursor_skip(cursor, size) && cursor_read(cursor, &end, 1) && end == 0;
}

static bool read_file(struct jit_code *code, struct cursor *cursor, const char **file)
{
    const char *text = read_text(cursor);
    if (text && strcmp(text, SAME_FILE) != 0 && g_strcmp0(text, *file) != 0)
        *file = g_string_chunk_insert_const(code->strings, text);
    return text != NULL;
}

static bool read_positions(struct jit_code *code, struct description description, const char *name)
{
    const char *file = code->v8_major ? v8_location(name, NULL, code->strings).file : NULL;
    if (code->v8_major && !(file && v8_has_true_positions(name)))
        return false;
    struct cursor *cursor = &description.positions;
    for (uint64_t i = 0; i < description.debug.count; i++) {
        struct jitdump_position stored;
        if (!cursor_read(cursor, &stored, sizeof stored) ||
            stored.address - description.debug.address > UINT32_MAX ||
            !(code->v8_major ? skip_v8_file(code, cursor, file, i == 0) : read_file(code, cursor, &file)))
            return false;
        struct jit_position position = {stored.address - description.debug.address, file, stored.line,
                                        stored.discriminator};
        g_array_append_val(code->positions, position);
    }
    return cursor_left(cursor) <= PADDING_MAX;
}

/* Positions that do not read to the end are all dropped, and the code keeps its name. */
static void add_positions(struct reader *reader, struct jit_piece *piece)
{
    uint32_t described = number_map_get(&reader->described, piece->address);
    if (!described)
        return;
    struct description *description = &g_array_index(reader->descriptions, struct description, described - 1);
    GArray *positions = reader->code->positions;
    piece->first_position = positions->len;
    if (!read_positions(reader->code, *description, piece->name))
        g_array_set_size(positions, piece->first_position);
    piece->position_count = positions->len - piece->first_position;
    description->debug.count = 0;
}

static void add_piece(struct reader *reader, struct jit_piece piece, uint64_t index)
{
    g_array_append_val(reader->code->pieces, piece);
    number_map_put(&reader->loaded, index, reader->code->pieces->len);
}

static bool read_load(struct reader *reader, struct cursor *fields, uint64_t time)
{
    struct jitdump_load load;
    const char *name = cursor_read(fields, &load, sizeof load) ? read_text(fields) : NULL;
    if (!name)
        return error_at(fields, "a record of loaded code has no name");
    struct jit_piece piece = {.address = load.address,
                              .size = load.size,
                              .time = time,
                              .name = g_string_chunk_insert_const(reader->code->strings, name)};
    add_positions(reader, &piece);
    add_piece(reader, piece, load.index);
    return true;
}

static bool read_move(struct reader *reader, struct cursor *fields, uint64_t time)
{
    struct jitdump_move move;
    if (!cursor_read(fields, &move, sizeof move))
        return error_at(fields, "a record of moved code is too short");
    uint32_t loaded = number_map_get(&reader->loaded, move.index);
    if (!loaded)
        return error_at(fields, "code %" PRIu64 " moves, but was never loaded", move.index);
    struct jit_piece piece = g_array_index(reader->code->pieces, struct jit_piece, loaded - 1);
    piece.address = move.address;
    piece.time = time;
    add_piece(reader, piece, move.index);
    return true;
}

static bool read_records(struct reader *reader, struct cursor *cursor)
{
    for (struct jitdump_record record; cursor_read(cursor, &record, sizeof record);) {
        struct cursor fields = *cursor;
        if (record.size < sizeof record)
            return error_at(cursor, "a record claims to have %" PRIu32 " bytes", record.size);
        if (!cursor_skip(cursor, record.size - sizeof record))
            break;
        fields.end = cursor->next;
        uint64_t time = reader->has_times ? record.time : 0;
        if ((record.kind == JITDUMP_DEBUG && !read_debug(reader, &fields)) ||
            (record.kind == JITDUMP_LOAD && !read_load(reader, &fields, time)) ||
            (record.kind == JITDUMP_MOVE && !read_move(reader, &fields, time)))
            return false;
    }
    return true;
}

bool jit_code_read_jitdump(struct jit_code *code, struct cursor cursor)
{
    struct jitdump_header header;
    struct cursor start = cursor;
    if (!cursor_read(&cursor, &header, sizeof header) || header.magic != JITDUMP_MAGIC)
        return error_at(&start, "not a jitdump file");
    if (header.size < sizeof header || !cursor_skip(&cursor, header.size - sizeof header))
        return error_at(&start, "its header claims to have %" PRIu32 " bytes", header.size);
    struct reader reader = {
        .code = code,
        .has_times = !(header.flags & JITDUMP_COUNTS_TICKS),
        .descriptions = g_array_new(false, false, sizeof(struct description)),
    };
    bool intact = read_records(&reader, &cursor);
    number_map_deinit(&reader.described);
    number_map_deinit(&reader.loaded);
    g_array_unref(reader.descriptions);
    return intact;
}
