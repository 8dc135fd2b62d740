#include "decoder/read/store/corrections.h"

#include <inttypes.h>

#include "decoder/base/cursor.h"
#include "decoder/base/whole_file.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/varint.h"

char *corrections_path(const struct run_image *image)
{
    return g_strdup_printf("%s/%016" PRIx64 CORRECTIONS_FILE_SUFFIX, image->run->directory, image->id);
}

void corrections_free(struct corrections *corrections)
{
    g_hash_table_unref(corrections->runs);
    g_free(corrections);
}

static bool parse(struct corrections *corrections, const struct run_image *image, struct cursor *cursor)
{
    uint64_t id;
    if (!leading_checksum_holds(cursor->next, cursor_left(cursor)) ||
        !cursor_skip(cursor, sizeof(uint32_t)) || !cursor_read_varint(cursor, &id) ||
        !cursor_read_varint(cursor, &corrections->serial) ||
        !cursor_read_varint(cursor, &corrections->resets))
        return false;
    while (cursor_left(cursor) > 0) {
        uint64_t region;
        struct cursor runs;
        if (!cursor_read_varint(cursor, &region) || !cursor_read_counted(cursor, &runs))
            return false;
        g_hash_table_insert(corrections->runs, GUINT_TO_POINTER((uint32_t)region),
                            g_bytes_new(runs.next, cursor_left(&runs)));
    }
    return id == image->id && corrections->serial == image->state.corrections;
}

bool corrections_load(struct run_image *image)
{
    if (image->corrections && image->corrections->serial == image->state.corrections)
        return true;
    g_clear_pointer(&image->corrections, corrections_free);
    if (image->state.corrections == 0)
        return true;
    g_autofree char *path = corrections_path(image);
    size_t size;
    g_autofree char *contents = whole_file_read(path, WHOLE_DATA_MAX_SIZE, &size);
    if (!contents)
        return false;
    image->corrections = g_new0(struct corrections, 1);
    image->corrections->runs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    struct cursor cursor = cursor_over(contents, size, NULL);
    if (!parse(image->corrections, image, &cursor))
        g_clear_pointer(&image->corrections, corrections_free);
    return image->corrections;
}

void corrections_apply(const struct corrections *corrections, uint64_t control, const struct region *region,
                       uint64_t *values)
{
    if (!corrections || corrections->resets != control_resets_of(control))
        return;
    GBytes *runs = g_hash_table_lookup(corrections->runs, GUINT_TO_POINTER(region->number));
    if (!runs)
        return;
    struct cursor cursor = cursor_over(g_bytes_get_data(runs, NULL), g_bytes_get_size(runs), NULL);
    uint64_t count = region->size / sizeof *values;
    for (uint64_t at = 0, skipped, correction; cursor_read_varint(&cursor, &skipped) &&
                                               cursor_read_varint(&cursor, &correction) &&
                                               skipped < count - at;) {
        at += skipped;
        values[at++] += (uint64_t)zigzag_decode(correction);
    }
}

static void append_varint(GByteArray *bytes, uint64_t value)
{
    uint8_t encoded[VARINT_MAX_SIZE];
    g_byte_array_append(bytes, encoded, (unsigned)(put_varint(encoded, value) - encoded));
}

GByteArray *corrections_begin(const struct run_image *image, uint64_t serial, uint64_t control)
{
    GByteArray *file = g_byte_array_set_size(g_byte_array_new(), sizeof(uint32_t));
    append_varint(file, image->id);
    append_varint(file, serial);
    append_varint(file, control_resets_of(control));
    return file;
}

void corrections_add_region(GByteArray *file, const struct region *region, const uint64_t *values)
{
    g_autoptr(GByteArray) runs = g_byte_array_new();
    for (uint64_t at = 0, next = 0; at < region->size / sizeof *values; at++) {
        if (values[at] == 0)
            continue;
        append_varint(runs, at - next);
        append_varint(runs, zigzag_encode((int64_t)values[at]));
        next = at + 1;
    }
    append_varint(file, region->number);
    append_varint(file, runs->len);
    g_byte_array_append(file, runs->data, runs->len);
}

void corrections_end(GByteArray *file)
{
    leading_checksum_store(file->data, file->len);
}
