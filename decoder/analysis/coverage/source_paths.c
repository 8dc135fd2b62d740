#include "decoder/analysis/coverage/source_paths.h"

#include <stdlib.h>

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/base/text.h"
#include "recorder/base/project_path.h"

static char *without_links(const char *path)
{
    return (*path == '/' ? realpath(path, NULL) : NULL) ?: g_strdup(path);
}

void source_paths_init(struct source_paths *paths, const struct recording *recording, struct symbols *symbols,
                       const char *const *source_maps)
{
    *paths = (struct source_paths){symbols, source_maps, g_ptr_array_new_with_free_func(g_free),
                                   g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < recording->projects->len; i++) {
        g_autofree char *recorded = g_canonicalize_filename(recording->projects->pdata[i], NULL);
        g_autofree char *mapped = coverage_map_path(source_maps, recorded);
        char *spelling = g_canonicalize_filename(mapped, NULL);
        g_ptr_array_add(paths->spellings, spelling);
        g_ptr_array_add(paths->checkouts, without_links(spelling));
    }
}

void source_paths_deinit(struct source_paths *paths)
{
    g_ptr_array_unref(paths->checkouts);
    g_ptr_array_unref(paths->spellings);
}

const char *source_paths_project(const struct source_paths *paths)
{
    for (size_t i = 0; i < paths->checkouts->len; i++)
        if (g_file_test(paths->checkouts->pdata[i], G_FILE_TEST_IS_DIR))
            return paths->checkouts->pdata[i];
    return paths->checkouts->len ? paths->checkouts->pdata[0] : NULL;
}

/* One checkout may lie within another, as a git worktree does. */
static const char *below_innermost(const char *path, const GPtrArray *folders)
{
    const char *shortest = NULL;
    for (size_t i = 0; i < folders->len; i++) {
        const char *rest = project_path_below(path, folders->pdata[i]);
        if (rest && (!shortest || rest > shortest))
            shortest = rest;
    }
    return shortest;
}

static bool has_text(const struct source_paths *paths, const char *path)
{
    return g_file_test(symbols_source(paths->symbols, path), G_FILE_TEST_IS_REGULAR);
}

/* A relative path, as -ffile-prefix-map leaves, is the project's if the project has such a file. */
static char *find_in_checkouts(const struct source_paths *paths, const char *relative)
{
    for (size_t i = 0; i < paths->checkouts->len; i++) {
        g_autofree char *joined = g_canonicalize_filename(relative, paths->checkouts->pdata[i]);
        if (has_text(paths, joined))
            return g_steal_pointer(&joined);
    }
    bool is_packed = paths->checkouts->len && strcmp(symbols_source(paths->symbols, relative), relative) != 0;
    return is_packed ? g_canonicalize_filename(relative, source_paths_project(paths)) : NULL;
}

void source_path_init(struct source_path *path, const struct source_paths *paths, const char *recorded)
{
    path->mapped = coverage_map_path(paths->source_maps, recorded);
    g_autofree char *found = *path->mapped == '/' ? NULL : find_in_checkouts(paths, path->mapped);
    const char *whole = found ? found : path->mapped;
    path->real = without_links(whole);
    path->relative = g_strdup(below_innermost(path->real, paths->checkouts)
                                  ?: below_innermost(whole, paths->checkouts)
                                         ?: below_innermost(whole, paths->spellings));
}

void source_path_deinit(struct source_path *path)
{
    g_free(path->mapped);
    g_free(path->real);
    g_free(path->relative);
}

const char *source_path_text(const struct source_path *path, const struct source_paths *paths)
{
    const char *text = symbols_source(paths->symbols, path->mapped);
    bool is_relative_to_project = path->relative && *path->mapped != '/' && strcmp(text, path->mapped) == 0;
    if (!path->relative || (!is_relative_to_project && has_text(paths, path->mapped)))
        return text;
    g_autofree char *found = find_in_checkouts(paths, path->relative);
    return found ? symbols_source(paths->symbols, found) : text;
}

static bool have_same_lines(const GPtrArray *a, const GPtrArray *b)
{
    size_t same = 0;
    while (same < MIN(a->len, b->len) && strcmp(a->pdata[same], b->pdata[same]) == 0)
        same++;
    return same == MAX(a->len, b->len);
}

bool source_paths_differ(const struct source_paths *paths, const char *relative)
{
    g_autoptr(GPtrArray) first = NULL;
    for (size_t i = 0; paths->checkouts->len > 1 && i < paths->checkouts->len; i++) {
        g_autofree char *path = g_build_filename(paths->checkouts->pdata[i], relative, NULL);
        struct error error;
        g_autoptr(GPtrArray) lines = text_read_lines(symbols_source(paths->symbols, path), &error);
        if (lines && first && !have_same_lines(first, lines))
            return true;
        if (!first)
            first = g_steal_pointer(&lines);
    }
    return false;
}
