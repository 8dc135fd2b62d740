/* Reads recorder/format/jitdump.h. */
#include "recorder/format/jitdump.h"

#include <inttypes.h>

#include "decoder/base/number_map.h"
#include "decoder/read/script/jit_code.h"

/* In place of a position's file: the same as the one before. */
#define SAME_FILE "\xff"

struct reader {
    struct jit_code *code;
    bool has_times;
    struct number_map described; /* address -> 1 + index into `descriptions` */
    GArray *descriptions;        /* struct jit_piece, with only its positions */
    struct number_map loaded;    /* code index -> 1 + index into the pieces */
};

static const char *read_text(struct cursor *cursor)
{
    const uint8_t *text, *end = cursor_left(cursor) ? memchr(cursor->next, 0, cursor_left(cursor)) : NULL;
    return end && cursor_read_bytes(cursor, (size_t)(end - cursor->next) + 1, &text) ? (const char *)text
                                                                                     : NULL;
}

/* V8 lets some file names hold NUL bytes, after which nothing of the record can be relied on. It is dropped,
 * and the code keeps its name. */
static void read_debug(struct reader *reader, struct cursor *fields)
{
    struct jitdump_debug debug;
    GArray *positions = reader->code->positions;
    struct jit_piece description = {.first_position = positions->len};
    if (!cursor_read(fields, &debug, sizeof debug))
        return;
    const char *file = NULL;
    for (; description.position_count < debug.count; description.position_count++) {
        struct jitdump_position stored;
        const char *text = cursor_read(fields, &stored, sizeof stored) ? read_text(fields) : NULL;
        if (!text || stored.address - debug.address > UINT32_MAX) {
            g_array_set_size(positions, description.first_position);
            description.position_count = 0;
            break;
        }
        if (strcmp(text, SAME_FILE) != 0 && g_strcmp0(text, file) != 0)
            file = g_string_chunk_insert_const(reader->code->strings, text);
        struct jit_position position = {stored.address - debug.address, file, stored.line,
                                        stored.discriminator};
        g_array_append_val(positions, position);
    }
    g_array_append_val(reader->descriptions, description);
    number_map_put(&reader->described, debug.address, reader->descriptions->len);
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
    struct jit_piece piece = {0};
    uint32_t described = number_map_get(&reader->described, load.address);
    if (described) {
        struct jit_piece *description = &g_array_index(reader->descriptions, struct jit_piece, described - 1);
        piece = *description;
        description->position_count = 0;
    }
    piece.address = load.address;
    piece.size = load.size;
    piece.time = time;
    piece.name = g_string_chunk_insert_const(reader->code->strings, name);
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
        if (record.kind == JITDUMP_DEBUG)
            read_debug(reader, &fields);
        else if ((record.kind == JITDUMP_LOAD && !read_load(reader, &fields, time)) ||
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
        .descriptions = g_array_new(false, false, sizeof(struct jit_piece)),
    };
    bool intact = read_records(&reader, &cursor);
    number_map_deinit(&reader.described);
    number_map_deinit(&reader.loaded);
    g_array_unref(reader.descriptions);
    return intact;
}
