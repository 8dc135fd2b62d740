#include "decoder/analysis/coverage/coverage_filter.h"

#include <fnmatch.h>
#include <string.h>

bool path_is_system_source(const char *path)
{
    static const char *const globs[] = {
        "/usr/include/*",   "/usr/local/include/*", "/usr/lib/*",         "/usr/lib64/*", "*/include/c++/*",
        "*/lib/gcc/*",      "*/lib/clang/*",        "/rustc/*",           "/rust/deps/*", "*/rustlib/src/*",
        "/usr/src/rustc-*", "*/.cargo/registry/*",  "*/cargo/registry/*", "*/<built-in>", "*/.cargo/git/*"};
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++) {
        if (fnmatch(globs[i], path, 0) == 0)
            return true;
    }
    return false;
}

bool path_is_users_source(const char *path)
{
    return !path_is_system_source(path);
}

/* A glob may match the whole path or any run of its parts, so "tests" and "main.c" do what one expects. */
static bool matches_parts(const char *glob, const char *path)
{
    for (const char *rest = path; fnmatch(glob, rest, FNM_LEADING_DIR) != 0; rest++) {
        if (!(rest = strchr(rest, '/')))
            return false;
    }
    return true;
}

static bool glob_matches(const char *glob, const struct file_names *names)
{
    g_autofree char *plain = g_str_has_prefix(glob, "./") || g_str_has_prefix(glob, "../")
                                 ? g_canonicalize_filename(glob, NULL)
                                 : g_strndup(glob, strlen(glob) - g_str_has_suffix(glob, "/"));
    for (size_t i = 0; i < G_N_ELEMENTS(names->paths) && names->paths[i]; i++)
        if (names->relative ? fnmatch(plain, names->paths[i], FNM_LEADING_DIR) == 0
                            : matches_parts(plain, names->paths[i]))
            return true;
    return names->relative && matches_parts(plain, names->relative);
}

static bool any_matches(const char *const *globs, const struct file_names *names)
{
    for (; globs && *globs; globs++) {
        if (glob_matches(*globs, names))
            return true;
    }
    return false;
}

static void add_matches(GHashTable *matched, const char *const *globs, const struct file_names *names)
{
    for (; globs && *globs; globs++)
        if (!g_hash_table_contains(matched, *globs) && glob_matches(*globs, names))
            g_hash_table_add(matched, (gpointer)*globs);
}

void coverage_add_matches(const struct coverage_options *options, const struct file_names *names,
                          GHashTable *matched)
{
    add_matches(matched, options->include, names);
    add_matches(matched, options->exclude, names);
}

static void note_unmatched(const char *flag, const char *const *globs, GHashTable *matched,
                           struct problems *problems)
{
    for (; globs && *globs; globs++)
        if (!g_hash_table_contains(matched, *globs))
            problems_add_note(problems,
                              "--%s '%s' matched no source file. A glob must match whole parts of a path: "
                              "write '*part*' for a part of one.",
                              flag, *globs);
}

void coverage_note_unmatched(const struct coverage_options *options, GHashTable *matched,
                             struct problems *problems)
{
    note_unmatched("include", options->include, matched, problems);
    note_unmatched("exclude", options->exclude, matched, problems);
}

enum coverage_choice coverage_choose(const struct coverage_options *options, const struct file_names *names)
{
    if (any_matches(options->exclude, names))
        return COVERAGE_EXCLUDED;
    if (options->include && *options->include)
        return any_matches(options->include, names) ? COVERAGE_SHOWN : COVERAGE_NOT_INCLUDED;
    g_autofree char *in_project = names->relative ? g_strconcat("./", names->relative, NULL) : NULL;
    bool is_system = path_is_system_source(in_project ? in_project : names->paths[0]);
    return is_system && !options->system_headers ? COVERAGE_SYSTEM_FILE : COVERAGE_SHOWN;
}

/* What follows the folder `old` in the path, or NULL. "." stands before every relative path. */
static const char *after_folder(const char *path, const char *old, size_t length)
{
    if (length == 0 || (length == 1 && old[0] == '.'))
        return path[0] == '/' ? NULL : path;
    if (g_str_has_prefix(old, "./"))
        return after_folder(path, old + 2, length - 2);
    while (length > 0 && old[length - 1] == '/')
        length--;
    return strncmp(path, old, length) == 0 && (!path[length] || path[length] == '/') ? path + length : NULL;
}

char *coverage_map_path(const char *const *source_maps, const char *path)
{
    for (const char *const *map = source_maps; map && *map; map++) {
        const char *equals = strchr(*map, '=');
        const char *rest = equals ? after_folder(path, *map, equals - *map) : NULL;
        if (rest && !equals[1])
            return g_strdup(rest + strspn(rest, "/"));
        if (rest) {
            g_autofree char *mapped = g_build_filename(equals + 1, rest, NULL);
            return g_canonicalize_filename(mapped, NULL);
        }
    }
    return g_strdup(path);
}
