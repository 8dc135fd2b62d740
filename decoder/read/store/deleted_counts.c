#include "decoder/read/store/deleted_counts.h"

#include "decoder/base/whole_file.h"
#include "recorder/base/chunk_check.h"

GBytes *run_read_whole_file(const struct run *run, const char *name)
{
    g_autofree char *path = g_build_filename(run->directory, name, NULL);
    size_t size;
    g_autofree char *contents = whole_file_read(path, WHOLE_DATA_MAX_SIZE, &size);
    if (!contents || !leading_checksum_holds(contents, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&contents), size);
}

static bool parse(struct deleted_counts *counts, uint64_t deleted_files)
{
    struct cursor cursor =
        cursor_over(g_bytes_get_data(counts->file, NULL), g_bytes_get_size(counts->file), NULL);
    struct ring_totals_header header;
    if (!cursor_read(&cursor, &header, sizeof header))
        return false;
    counts->is_whole = header.whole_files >= deleted_files && header.partial_files == 0;
    for (uint64_t i = 0, id; i < header.id_count; i++) {
        if (!cursor_read(&cursor, &id, sizeof id))
            return false;
        number_map_put(&counts->images, id, 1);
    }
    for (struct deleted_total total; cursor_left(&cursor) > 0; g_array_append_val(counts->totals, total))
        if (!cursor_read_varint(&cursor, &total.key) || !cursor_read_varint(&cursor, &total.value_count) ||
            !cursor_read_counted(&cursor, &total.runs))
            return false;
    return true;
}

void deleted_counts_load(struct run *run)
{
    g_autofree char *path = g_build_filename(run->directory, RING_TOTALS_FILE, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    struct deleted_counts *counts = g_new0(struct deleted_counts, 1);
    counts->file = run_read_whole_file(run, RING_TOTALS_FILE);
    counts->totals = g_array_new(FALSE, FALSE, sizeof(struct deleted_total));
    if (counts->file && parse(counts, run->deleted_processes)) {
        run->deleted_counts = counts;
        return;
    }
    recording_add_damage(run->source.recording,
                         "%s is damaged, so the counts of deleted processes are left out", path);
    deleted_counts_free(counts);
}

void deleted_counts_free(struct deleted_counts *counts)
{
    g_clear_pointer(&counts->file, g_bytes_unref);
    g_array_unref(counts->totals);
    number_map_deinit(&counts->images);
    g_free(counts);
}

bool deleted_counts_hold(const struct run_image *image, const struct region *region)
{
    const struct deleted_counts *counts = image->run->deleted_counts;
    for (guint i = 0; counts && number_map_get(&counts->images, image->id) && i < counts->totals->len; i++)
        if (g_array_index(counts->totals, struct deleted_total, i).key == region->labels[1])
            return true;
    return false;
}
