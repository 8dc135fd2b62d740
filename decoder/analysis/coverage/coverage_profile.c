#include "decoder/analysis/coverage/coverage_profile.h"

#include <stdlib.h>

#include "decoder/base/compare.h"

void coverage_profile_free(struct coverage_profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->files->len; i++) {
        g_array_unref(g_array_index(profile->files, struct coverage_file, i).lines);
        g_array_unref(g_array_index(profile->files, struct coverage_file, i).functions);
    }
    g_array_unref(profile->files);
    g_array_unref(profile->unmeasured);
    g_array_unref(profile->uncounted);
    g_hash_table_unref(profile->other_paths);
    g_free(profile->branches.counts);
    g_string_chunk_free(profile->strings);
    g_free(profile);
}

bool coverage_is_optimised(const struct coverage_profile *profile)
{
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        if (file->is_optimised && file->lines->len > 0)
            return true;
    }
    return false;
}

void coverage_note_optimised(const struct coverage_profile *profile, struct problems *problems)
{
    if (coverage_is_optimised(profile))
        problems_add_note(problems, "%s", COVERAGE_OPTIMISED_WORDS);
}

double coverage_percent(const struct coverage_profile *profile)
{
    if (profile->changed_since && !profile->lines)
        return 100;
    if (profile->lines)
        return 100.0 * profile->lines_run / profile->lines;
    return profile->functions ? 100.0 * profile->functions_run / profile->functions : 0;
}

static size_t missed_by(const struct coverage_row *row)
{
    const struct coverage_file *file = row->file;
    if (row->function)
        return file->path ? row->function->lines - row->function->lines_run : row->function->count == 0;
    return file->path ? file->lines->len - file->lines_run : file->functions->len - file->functions_run;
}

/* The sort is stable, so equal rows stay in order of path and line. */
static int compare_missed(const void *left, const void *right)
{
    const struct coverage_row *a = left, *b = right;
    if (!a->file->path != !b->file->path)
        return a->file->path ? -1 : 1;
    return COMPARE(missed_by(b), missed_by(a));
}

GArray *coverage_ranked_files(const struct coverage_profile *profile)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct coverage_row));
    for (size_t i = 0; i < profile->files->len; i++) {
        struct coverage_row row = {&g_array_index(profile->files, struct coverage_file, i), NULL};
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_missed);
    return rows;
}

GArray *coverage_ranked_functions(const struct coverage_profile *profile)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct coverage_row));
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        for (size_t k = 0; k < file->functions->len; k++) {
            struct coverage_row row = {file, &g_array_index(file->functions, struct coverage_function, k)};
            g_array_append_val(rows, row);
        }
    }
    g_array_sort(rows, compare_missed);
    return rows;
}

static int compare_path(const void *path, const void *file)
{
    return g_strcmp0(path, ((const struct coverage_file *)file)->path);
}

const struct coverage_file *coverage_profile_file(const struct coverage_profile *profile, const char *path)
{
    if (!path || profile->files->len == 0)
        return NULL;
    if (profile->other_paths) /* a profile that is being built has none yet */
        path = g_hash_table_lookup(profile->other_paths, path) ?: path;
    return bsearch(path, profile->files->data, profile->files->len, sizeof(struct coverage_file),
                   compare_path);
}

static int compare_line(const void *key, const void *element)
{
    uint32_t wanted = *(const uint32_t *)key, line = ((const struct coverage_line *)element)->line;
    return COMPARE(wanted, line);
}

const struct coverage_line *coverage_file_line(const struct coverage_file *file, uint32_t line)
{
    if (!file || file->lines->len == 0)
        return NULL;
    return bsearch(&line, file->lines->data, file->lines->len, sizeof(struct coverage_line), compare_line);
}
