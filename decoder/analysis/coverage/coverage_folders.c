#include "decoder/analysis/coverage/coverage_folders.h"

static void folder_clear(void *folder)
{
    g_free(((struct coverage_folder *)folder)->path);
}

static void add_file(GArray *folders, GHashTable *numbers, const struct coverage_file *file)
{
    struct branch_total branches = branch_total_of_file(file);
    for (const char *below = file->path; strcmp(below, ".") != 0 && strcmp(below, "/") != 0;) {
        g_autofree char *path = g_path_get_dirname(below);
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, path));
        if (!number) {
            struct coverage_folder first = {.path = g_steal_pointer(&path)};
            number = g_array_append_val(folders, first)->len;
            g_hash_table_insert(numbers, first.path, GSIZE_TO_POINTER(number));
        }
        struct coverage_folder *folder = &g_array_index(folders, struct coverage_folder, number - 1);
        folder->files++;
        folder->lines += file->lines->len;
        folder->lines_run += file->lines_run;
        folder->functions += file->functions->len;
        folder->functions_run += file->functions_run;
        branch_total_add(&folder->branches, branches);
        below = folder->path;
    }
}

/* So that "src/net" follows "src" at once, and not after "src-old". */
static int rank_of(unsigned char letter)
{
    return letter == '/' ? 1 : letter ? letter + 1 : 0;
}

static int compare_folders(const void *left, const void *right)
{
    const char *a = ((const struct coverage_folder *)left)->path;
    const char *b = ((const struct coverage_folder *)right)->path;
    if (strcmp(a, ".") == 0 || strcmp(b, ".") == 0)
        return (strcmp(b, ".") == 0) - (strcmp(a, ".") == 0);
    while (*a && *a == *b)
        a++, b++;
    return rank_of(*a) - rank_of(*b);
}

GArray *coverage_folders(const struct coverage_profile *profile)
{
    GArray *folders = g_array_new(FALSE, FALSE, sizeof(struct coverage_folder));
    g_array_set_clear_func(folders, folder_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    size_t sources = 0, holders = 0;
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        if (file->path)
            add_file(folders, numbers, file);
        sources += file->path != NULL;
    }
    g_array_sort(folders, compare_folders);
    while (holders < folders->len && g_array_index(folders, struct coverage_folder, holders).files == sources)
        holders++;
    if (!profile->project && holders > 1)
        g_array_remove_range(folders, 0, holders - 1);
    return folders;
}
