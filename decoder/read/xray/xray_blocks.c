#include "decoder/read/xray/xray_blocks.h"

#include <inttypes.h>

#define KIND(name) (1u << XRAY_##name)
#define BODY (KIND(NEW_CPU) | KIND(TSC_WRAP) | KIND(CUSTOM_EVENT) | KIND(TYPED_EVENT) | KIND(FUNCTION))

static const unsigned may_follow[XRAY_KIND_COUNT] = {
    [XRAY_BUFFER_EXTENTS] = KIND(NEW_BUFFER),
    [XRAY_NEW_BUFFER] = KIND(WALL_TIME),
    [XRAY_WALL_TIME] = KIND(PID) | KIND(NEW_CPU),
    [XRAY_PID] = KIND(NEW_CPU),
    [XRAY_NEW_CPU] = BODY,
    [XRAY_TSC_WRAP] = BODY,
    [XRAY_CUSTOM_EVENT] = BODY,
    [XRAY_TYPED_EVENT] = BODY,
    [XRAY_FUNCTION] = BODY | KIND(CALL_ARGUMENT),
    [XRAY_CALL_ARGUMENT] = BODY | KIND(CALL_ARGUMENT),
};

struct scan {
    const struct source *source;
    struct xray_parser parser;
    GArray *blocks;
    struct error error;
};

static struct xray_block *add_block(struct scan *scan)
{
    const struct xray_block block = {
        .offset = cursor_offset(&scan->parser.cursor), .thread = NO_THREAD, .least_ticks = UINT64_MAX};
    g_array_append_val(scan->blocks, block);
    return &g_array_index(scan->blocks, struct xray_block, scan->blocks->len - 1);
}

static void add_time(struct xray_block *block, uint64_t ticks)
{
    block->has_body = true;
    block->least_ticks = MIN(block->least_ticks, ticks);
    block->most_ticks = MAX(block->most_ticks, ticks);
}

/* Blocks and records are counted from 1. */
static void add_fault(const struct scan *scan, struct xray_block *block, uint64_t record)
{
    block->is_damaged = true;
    recording_add_damage(scan->source->recording, "%s: block %u, record %" PRIu64 ", %s", scan->source->path,
                         scan->blocks->len, record, scan->error.message);
}

static void note_record(struct xray_block *block, const struct xray_record *record, uint64_t ticks)
{
    if (record->kind == XRAY_NEW_BUFFER)
        block->tid = record->tid;
    else if (record->kind == XRAY_PID)
        block->pid = record->pid;
    else if (record->kind == XRAY_WALL_TIME)
        block->wall_us = record->value * G_USEC_PER_SEC + record->small;
    else
        add_time(block, ticks);
}

/* The parser covers the block's records after its extents. `number` follows the record being read. */
static bool check_order(struct xray_parser *parser, struct xray_block *block, uint64_t *number)
{
    enum xray_kind previous = XRAY_BUFFER_EXTENTS;
    for (; cursor_left(&parser->cursor) > 0; ++*number) {
        const struct cursor start = parser->cursor;
        struct xray_record record;
        if (!xray_parse_record(parser, &record))
            return false;
        if (!(may_follow[previous] >> record.kind & 1))
            return error_at(&start, "%s may not follow %s", xray_kind_name(record.kind),
                            xray_kind_name(previous));
        note_record(block, &record, parser->ticks);
        block->valid_size = cursor_offset(&parser->cursor) - block->offset;
        previous = record.kind;
    }
    return block->has_body || previous == XRAY_BUFFER_EXTENTS ||
           error_at(&parser->cursor, "the block ends after %s, with no NewCPUId", xray_kind_name(previous));
}

static bool has_kind_at(struct cursor cursor, size_t records_ahead, enum xray_kind kind)
{
    uint8_t first;
    return cursor_skip(&cursor, records_ahead * XRAY_METADATA_SIZE) && cursor_read(&cursor, &first, 1) &&
           first == xray_metadata_byte(kind);
}

static void scan_fdr_block(struct scan *scan)
{
    struct cursor *file = &scan->parser.cursor;
    struct xray_block *block = add_block(scan);
    struct xray_record extents;
    uint64_t number = 1;
    if (!xray_parse_record(&scan->parser, &extents)) {
        block->size = cursor_left(file);
        cursor_skip(file, block->size);
        add_fault(scan, block, number);
        return;
    }
    struct xray_parser body = scan->parser;
    uint64_t size = MIN(extents.value, cursor_left(file));
    cursor_skip(file, size);
    body.cursor.end = file->next;
    block->size = XRAY_METADATA_SIZE + size;
    block->valid_size = XRAY_METADATA_SIZE;
    number++;
    bool is_in_order = check_order(&body, block, &number);
    if (size < extents.value && (is_in_order || cursor_left(&body.cursor) < XRAY_METADATA_SIZE))
        is_in_order =
            error_at(file, "the file ends %" PRIu64 " bytes before the block does", extents.value - size);
    if (is_in_order)
        return;
    add_fault(scan, block, number);
    /* If it is the extents that are wrong, the next block starts where the fault seemed to be. */
    if (has_kind_at(*file, 0, XRAY_BUFFER_EXTENTS))
        return;
    block->size = block->valid_size;
    file->next = file->start + block->offset + block->size;
}

/* Padding may hold anything, but not what can only be the head of a block. */
static void skip_padding(struct scan *scan)
{
    struct cursor *file = &scan->parser.cursor;
    for (; cursor_left(file) > 0; cursor_skip(file, 1)) {
        if (!has_kind_at(*file, 1, XRAY_NEW_BUFFER) || !has_kind_at(*file, 2, XRAY_WALL_TIME))
            continue;
        if (has_kind_at(*file, 0, XRAY_BUFFER_EXTENTS))
            return;
        if (has_kind_at(*file, 3, XRAY_PID) || has_kind_at(*file, 3, XRAY_NEW_CPU))
            recording_add_damage(scan->source->recording,
                                 "%s: offset %zu: a block has no BufferExtents record", scan->source->path,
                                 cursor_offset(file));
    }
}

static void scan_fdr(struct scan *scan)
{
    while (cursor_left(&scan->parser.cursor) > 0) {
        if (has_kind_at(scan->parser.cursor, 0, XRAY_BUFFER_EXTENTS))
            scan_fdr_block(scan);
        else
            skip_padding(scan);
    }
}

static void scan_basic(struct scan *scan)
{
    struct cursor *file = &scan->parser.cursor;
    for (struct xray_block *block = NULL; cursor_left(file) > 0;) {
        struct xray_parser ahead = scan->parser;
        struct xray_record record = {0};
        bool is_valid = xray_parse_record(&ahead, &record);
        if (!block ||
            (is_valid && (block->is_damaged || block->tid != record.tid || block->pid != record.pid))) {
            block = add_block(scan);
            block->tid = record.tid;
            block->pid = record.pid;
        }
        size_t size = MIN(cursor_left(file), XRAY_BASIC_RECORD_SIZE);
        cursor_skip(file, size);
        block->size += size;
        if (is_valid)
            block->valid_size = block->size;
        else if (!block->is_damaged)
            add_fault(scan, block, block->valid_size / XRAY_BASIC_RECORD_SIZE + 1);
        if (is_valid && record.kind == XRAY_FUNCTION)
            add_time(block, ahead.ticks);
    }
}

GArray *xray_blocks_find(const struct source *source, const struct xray_header *header, struct cursor file)
{
    struct scan scan = {.source = source,
                        .parser = {.cursor = file, .header = header},
                        .blocks = g_array_new(false, false, sizeof(struct xray_block))};
    scan.parser.cursor.error = &scan.error;
    if (header->mode == XRAY_MODE_FDR)
        scan_fdr(&scan);
    else
        scan_basic(&scan);
    return scan.blocks;
}
