#include "decoder/report/html/page_files.h"

static void file_clear(void *pointer)
{
    struct page_file *file = pointer;
    g_free(file->path);
    g_free(file->mapped);
}

void page_files_init(struct page_files *files, const struct profiles *whole, const char *const *source_maps)
{
    *files = (struct page_files){.coverage = whole->coverage,
                                 .items = g_array_new(false, false, sizeof(struct page_file)),
                                 .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                 .by_frame = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_clear_func(files->items, file_clear);
    source_paths_init(&files->paths, whole->recording, whole->symbols, source_maps);
}

void page_files_deinit(struct page_files *files)
{
    source_paths_deinit(&files->paths);
    g_array_unref(files->items);
    g_hash_table_unref(files->by_identity);
    g_hash_table_unref(files->by_frame);
}

static int64_t use(struct page_files *files, const char *identity, const char *path, const char *mapped,
                   const char *source, const char *module)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(files->by_identity, identity));
    if (!number) {
        struct page_file file = {g_strdup(path), g_strdup(mapped), source, module};
        number = g_array_append_val(files->items, file)->len;
        g_hash_table_insert(files->by_identity, g_strdup(identity), GUINT_TO_POINTER(number));
    }
    return number - 1;
}

int64_t page_files_use_counted(struct page_files *files, const struct coverage_file *file)
{
    if (!file->path)
        return -1;
    /* One process may know a file by only one of its paths. */
    file = coverage_profile_file(files->coverage, file->frame_path) ?: file;
    return use(files, file->path, file->path, file->frame_path, file->source, file->module);
}

static int64_t use_recorded(struct page_files *files, const char *recorded, const char *module)
{
    struct source_path path;
    source_path_init(&path, &files->paths, recorded);
    const struct coverage_file *counted =
        files->coverage ? coverage_profile_file(files->coverage, path.mapped) : NULL;
    int64_t number =
        counted ? page_files_use_counted(files, counted)
                : use(files, source_path_identity(&path), path.relative ? path.relative : path.mapped,
                      path.mapped, source_path_text(&path, &files->paths), module);
    source_path_deinit(&path);
    return number;
}

int64_t page_files_use(struct page_files *files, const char *recorded, const char *module)
{
    if (!recorded)
        return -1;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(files->by_frame, recorded));
    if (!number) {
        number = (guint)use_recorded(files, recorded, module) + 1;
        g_hash_table_insert(files->by_frame, (void *)recorded, GUINT_TO_POINTER(number));
    }
    return number - 1;
}
