#include "decoder/read/coverage/layout_files.h"

#include "decoder/read/store/deleted_counts.h"

static struct variant *parse(GBytes *file, struct recording *recording)
{
    struct cursor cursor = cursor_over(g_bytes_get_data(file, NULL), g_bytes_get_size(file), NULL), path,
                  build_id;
    struct module module = {0};
    uint64_t counter_count, section_count;
    if (!cursor_skip(&cursor, sizeof(uint32_t)) || !cursor_read_counted(&cursor, &path) ||
        !cursor_read_counted(&cursor, &build_id) || cursor_left(&build_id) > BUILD_ID_MAX_SIZE ||
        !cursor_read_varint(&cursor, &module.content_hash) || !cursor_read_varint(&cursor, &counter_count) ||
        !cursor_read_varint(&cursor, &section_count))
        return NULL;
    g_autofree char *name = g_strndup((const char *)path.next, cursor_left(&path));
    module.path = name;
    module.build_id_size = (uint8_t)cursor_left(&build_id);
    cursor_read(&build_id, module.build_id, module.build_id_size);
    struct variant *described = g_new(struct variant, 1);
    *described =
        (struct variant){.module = interned_add_module(&recording->interned, &module),
                         .stored = g_bytes_new_from_bytes(file, g_bytes_get_size(file) - cursor_left(&cursor),
                                                          cursor_left(&cursor)),
                         .section_count = section_count,
                         .counter_count = counter_count};
    return described;
}

static void free_described(void *described)
{
    if (described)
        g_bytes_unref(((struct variant *)described)->stored);
    g_free(described);
}

const struct variant *layout_files_find(struct count_sums *sums, const struct run *run, uint64_t key)
{
    g_autofree char *name = g_strdup_printf(LAYOUT_FILE_NAME, (unsigned long long)key);
    g_autofree char *path = g_build_filename(run->directory, name, NULL);
    struct variant *described;
    if (!sums->layout_files)
        sums->layout_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_described);
    if (g_hash_table_lookup_extended(sums->layout_files, path, NULL, (void **)&described))
        return described;
    g_autoptr(GBytes) file = run_read_whole_file(run, name);
    described = file ? parse(file, run->source.recording) : NULL;
    if (!described)
        recording_add_damage(run->source.recording,
                             "%s is missing or damaged, so the counts that it describes are left out. Copy a "
                             "recording as a whole directory.",
                             path);
    g_hash_table_insert(sums->layout_files, g_steal_pointer(&path), described);
    return described;
}
