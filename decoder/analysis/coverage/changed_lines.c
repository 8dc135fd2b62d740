#include "decoder/analysis/coverage/changed_lines.h"

#include <stdlib.h>

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/analysis/coverage/coverage_narrow.h"
#include "decoder/analysis/coverage/git_changes.h"
#include "decoder/analysis/coverage/source_catalogue.h"
#include "decoder/base/compare.h"
#include "recorder/base/project_path.h"

static bool is_changed(const void *file, uint32_t line)
{
    return changed_file_has(file, line);
}

/* The caller frees it. NULL for a file outside the repository. */
static char *path_in_repository(const struct git_changes *changes, const struct coverage_file *file)
{
    if (!file->path)
        return NULL;
    g_autofree char *real = realpath(file->full_path, NULL);
    return g_strdup(project_path_below(real ? real : file->full_path, changes->top));
}

static bool is_compiled_source(const char *path)
{
    return g_regex_match_simple("\\.(c|cc|cpp|cxx|C|rs)$", path, G_REGEX_RAW, 0);
}

/* A new file that the build leaves out has no lines, and would otherwise pass unseen. */
static void note_sources_without_code(const struct git_changes *changes, GHashTable *with_code,
                                      const char *project, const struct coverage_options *options,
                                      struct problems *problems)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    GHashTableIter iterator;
    const char *path;
    const struct changed_file *file;
    g_hash_table_iter_init(&iterator, changes->files);
    while (g_hash_table_iter_next(&iterator, (void **)&path, (void **)&file)) {
        bool has_new_lines = file->is_untracked || g_hash_table_size(file->lines) > 0;
        if (!has_new_lines || g_hash_table_contains(with_code, path) || !is_compiled_source(path) ||
            project_path_is_scaffolding(path))
            continue;
        g_autofree char *whole = g_build_filename(changes->top, path, NULL);
        struct file_names names = {{whole}, project ? project_path_below(whole, project) : NULL};
        if ((!project || names.relative) && coverage_choose(options, &names) == COVERAGE_SHOWN)
            g_ptr_array_add(paths, (void *)path);
    }
    g_ptr_array_sort(paths, compare_texts);
    sources_add_note(problems, paths, "has changed, but no code from it was found", "");
}

static void keep_unmeasured(GArray *unmeasured, GHashTable *untouched)
{
    for (size_t i = unmeasured->len; i-- > 0;) {
        const char *path = g_array_index(unmeasured, struct unmeasured_function, i).file;
        if (!path || g_hash_table_contains(untouched, path))
            g_array_remove_index(unmeasured, i);
    }
}

static bool narrow(struct coverage_profile *profile, const struct git_changes *changes,
                   const struct coverage_options *options, struct problems *problems, struct error *error)
{
    g_autoptr(GHashTable) with_code = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) untouched = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < profile->files->len; i++) {
        struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        char *path = path_in_repository(changes, file);
        const struct changed_file *changed = path ? g_hash_table_lookup(changes->files, path) : NULL;
        if (changed && file->was_edited)
            problems_add_loss_in(problems, CONTENT_COVERAGE,
                                 "%s was edited after it was built, so git's lines may not be the ones that "
                                 "were counted. Build and record again.",
                                 file->path);
        coverage_file_narrow(file, is_changed, NULL, changed);
        if (path)
            g_hash_table_add(with_code, path);
        if (file->path && !changed)
            g_hash_table_add(untouched, (void *)file->path);
    }
    coverage_profile_add_up(profile);
    keep_unmeasured(profile->unmeasured, untouched);
    note_sources_without_code(changes, with_code, profile->project, options, problems);
    return g_hash_table_size(with_code) > 0 ||
           error_set(error,
                     "--changed: no source with lines is in %s; record with --project, build with -g, or say "
                     "where the sources are with --source-map OLD=NEW",
                     changes->top);
}

bool changed_lines_keep(struct coverage_profile *profile, const struct coverage_options *options,
                        const char *revision, struct problems *problems, struct error *error)
{
    struct git_changes changes;
    bool is_narrowed =
        git_changes_read(&changes, profile->project ? profile->project : ".", revision, error) &&
        narrow(profile, &changes, options, problems, error);
    git_changes_deinit(&changes);
    profile->changed_since = revision;
    return is_narrowed;
}
