#include "decoder/read/coverage/coverage_decode.h"

#include <inttypes.h>

#include "decoder/read/coverage/coverage_collect.h"
#include "decoder/read/coverage/image_coverage.h"
#include "recorder/format/coverage_records.h"

/* Without a layout's file, every process of a forking server repeats it, so equal pieces are held once. */
static GHashTable *piece_users; /* GBytes * -> how many hold it */
static GMutex piece_lock;

static GBytes *piece_acquire(const void *data, size_t size)
{
    GBytes *bytes = g_bytes_new(data, size);
    gpointer held = NULL, users = NULL;
    g_mutex_lock(&piece_lock);
    if (!piece_users)
        piece_users = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    if (g_hash_table_lookup_extended(piece_users, bytes, &held, &users)) {
        g_bytes_unref(bytes);
        bytes = held;
    }
    g_hash_table_insert(piece_users, bytes, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(users) + 1));
    g_mutex_unlock(&piece_lock);
    return bytes;
}

static void piece_release(gpointer element)
{
    GBytes *bytes = ((struct layout_piece *)element)->bytes;
    g_mutex_lock(&piece_lock);
    size_t users = GPOINTER_TO_SIZE(g_hash_table_lookup(piece_users, bytes)) - 1;
    if (users) {
        g_hash_table_insert(piece_users, bytes, GSIZE_TO_POINTER(users));
    } else {
        g_hash_table_remove(piece_users, bytes);
        g_bytes_unref(bytes);
    }
    g_mutex_unlock(&piece_lock);
}

static void layout_free(gpointer value)
{
    struct image_layout *layout = value;
    g_array_unref(layout->pieces);
    g_array_unref(layout->given_back);
    g_free(layout);
}

static struct image_layout *layout_numbered(struct image_coverage *coverage, uint64_t number)
{
    if (!coverage->layouts)
        coverage->layouts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, layout_free);
    struct image_layout *layout = g_hash_table_lookup(coverage->layouts, &number);
    if (!layout) {
        layout = g_new0(struct image_layout, 1);
        layout->number = number;
        layout->pieces = g_array_new(FALSE, FALSE, sizeof(struct layout_piece));
        g_array_set_clear_func(layout->pieces, piece_release);
        layout->given_back = g_array_new(FALSE, FALSE, sizeof(struct counted_function));
        g_hash_table_insert(coverage->layouts, &layout->number, layout);
    }
    return layout;
}

static bool decode_module(struct block_decoder *decoder, struct cursor *fields)
{
    struct image_layout read = {.is_defined = true};
    if (!cursor_read_varint(fields, &read.number) || !cursor_read_varint(fields, &read.module_id) ||
        !cursor_read_varint(fields, &read.refusal) || !cursor_read_varint(fields, &read.counter_count) ||
        !cursor_read_varint(fields, &read.size) ||
        (cursor_left(fields) > 0 && !cursor_read_varint(fields, &read.section_count)) ||
        (cursor_left(fields) > 0 && !cursor_read_varint(fields, &read.key)))
        return error_at(fields, "a rewritten module's record is cut short");
    if (read.size > LAYOUT_MAX_SIZE || read.counter_count > LAYOUT_MAX_SIZE)
        return error_at(fields, "layout %" PRIu64 " has an impossible size", read.number);
    BLOCK_DESCRIBE(decoder,
                   "layout %" PRIu64 " of module %" PRIu64 ": %" PRIu64 " bytes, %" PRIu64 " counters%s%s",
                   read.number, read.module_id, read.size, read.counter_count,
                   read.refusal ? "; not measured: " : "", read.refusal ? refusal_text(read.refusal) : "");
    if (read.key)
        BLOCK_DESCRIBE(decoder, "; in " LAYOUT_FILE_NAME, (unsigned long long)read.key);
    if (!decoder->description) {
        struct image_layout *layout = layout_numbered(decoder->image->families[FAMILY_COVERAGE], read.number);
        read.pieces = layout->pieces;
        read.given_back = layout->given_back;
        *layout = read;
    }
    return true;
}

static bool decode_piece(struct block_decoder *decoder, struct cursor *fields)
{
    uint64_t number, offset;
    if (!cursor_read_varint(fields, &number) || !cursor_read_varint(fields, &offset))
        return error_at(fields, "a piece of a layout is cut short");
    BLOCK_DESCRIBE(decoder, "layout %" PRIu64 ": %zu bytes at %" PRIu64, number, cursor_left(fields), offset);
    if (!decoder->description) {
        struct layout_piece piece = {offset, piece_acquire(fields->next, cursor_left(fields))};
        g_array_append_val(layout_numbered(decoder->image->families[FAMILY_COVERAGE], number)->pieces, piece);
    }
    return true;
}

static bool decode_given_back(struct block_decoder *decoder, struct cursor *fields)
{
    uint64_t number, refusal, address, size, flags;
    if (!cursor_read_varint(fields, &number) || !cursor_read_varint(fields, &refusal) ||
        !cursor_read_varint(fields, &address) || !cursor_read_varint(fields, &size) ||
        !cursor_read_varint(fields, &flags))
        return error_at(fields, "the record of a function that was given back is cut short");
    if (!refusal || !size || size > UINT32_MAX || address > INT64_MAX - size)
        return error_at(fields, "a function that was given back has no reason, or an impossible size");
    BLOCK_DESCRIBE(decoder, "layout %" PRIu64 ": the function at 0x%" PRIx64 " was given back: %s", number,
                   address, refusal_text(refusal));
    if (!decoder->description) {
        struct counted_function function = {.address = address,
                                            .size = (uint32_t)size,
                                            .is_split_part = flags & FUNCTION_IS_SPLIT_PART,
                                            .not_measured = refusal_text(refusal)};
        g_array_append_val(layout_numbered(decoder->image->families[FAMILY_COVERAGE], number)->given_back,
                           function);
    }
    return true;
}

static const char *rest_as_text(struct block_decoder *decoder, const struct cursor *fields)
{
    return interned_add_string(&decoder->image->recording->interned, fields->next, cursor_left(fields));
}

static bool decode_glob(struct block_decoder *decoder, struct cursor *fields)
{
    struct image_coverage *coverage = decoder->image->families[FAMILY_COVERAGE];
    uint64_t has_matched;
    if (!cursor_read_varint(fields, &has_matched))
        return error_at(fields, "a glob's record is cut short");
    struct module_glob glob = {rest_as_text(decoder, fields), has_matched};
    BLOCK_DESCRIBE(decoder, "modules %s: %s", has_matched ? "found" : "wanted", glob.text);
    if (!coverage->globs)
        coverage->globs = g_array_new(FALSE, FALSE, sizeof glob);
    g_array_append_val(coverage->globs, glob);
    return true;
}

static bool decode_skipped(struct block_decoder *decoder, struct cursor *fields)
{
    struct image_coverage *coverage = decoder->image->families[FAMILY_COVERAGE];
    const char *path = rest_as_text(decoder, fields);
    BLOCK_DESCRIBE(decoder, "skipped %s", path);
    if (!coverage->skipped)
        coverage->skipped = g_ptr_array_new();
    g_ptr_array_add(coverage->skipped, (gpointer)path);
    return true;
}

static bool decode_cpu_time(struct block_decoder *decoder, struct cursor *fields)
{
    struct image_coverage *coverage = decoder->image->families[FAMILY_COVERAGE];
    uint64_t microseconds;
    if (!cursor_read_varint(fields, &microseconds))
        return error_at(fields, "a record of CPU time is cut short");
    BLOCK_DESCRIBE(decoder, "user CPU time %" PRIu64 " us", microseconds);
    coverage->cpu_us = MAX(coverage->cpu_us, microseconds);
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    if (decoder->channel != CHANNEL_DEFINITIONS)
        return true;
    if (kind == COVERAGE_MODULE)
        return decode_module(decoder, fields);
    if (kind == COVERAGE_LAYOUT)
        return decode_piece(decoder, fields);
    if (kind == COVERAGE_GIVEN_BACK)
        return decode_given_back(decoder, fields);
    if (kind == COVERAGE_GLOB)
        return decode_glob(decoder, fields);
    if (kind == COVERAGE_SKIPPED)
        return decode_skipped(decoder, fields);
    if (kind == COVERAGE_CPU_TIME)
        return decode_cpu_time(decoder, fields);
    if (kind == COVERAGE_SHARED) {
        ((struct image_coverage *)decoder->image->families[FAMILY_COVERAGE])->has_shared_counters = true;
        BLOCK_DESCRIBE(decoder, "threads share counters from here on");
    }
    return true;
}

static void close_image(struct image *image)
{
    struct image_coverage *coverage = image->families[FAMILY_COVERAGE];
    g_clear_pointer(&coverage->layouts, g_hash_table_unref);
    g_clear_pointer(&coverage->globs, g_array_unref);
    g_clear_pointer(&coverage->skipped, g_ptr_array_unref);
}

const struct family coverage_family = {
    .first_extended = EXTENDED_COVERAGE,
    .end_extended = EXTENDED_SCRIPT,
    .collect = coverage_collect,
    .collect_deleted = coverage_collect_deleted,
    .image_state_size = sizeof(struct image_coverage),
    .decode_extended = decode_extended,
    .close = close_image,
};
