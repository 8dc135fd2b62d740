#include "decoder/analysis/coverage/build_products.h"

#include <fnmatch.h>
#include <stdint.h>
#include <sys/stat.h>

#include "decoder/base/compare.h"
#include "recorder/base/project_path.h"

struct walk {
    GPtrArray *products;
    GHashTable *seen; /* devices and inodes, as text: cargo links one program under two names */
};

static bool is_new(struct walk *walk, const struct stat *status)
{
    return g_hash_table_add(walk->seen,
                            g_strdup_printf("%jx %jx", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino));
}

static bool may_hold_code(const char *name, const struct stat *status)
{
    static const char *const globs[] = {"*.o", "*.obj", "*.os", "*.a", "*.rlib", "*.so", "*.so.*"};
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (fnmatch(globs[i], name, 0) == 0)
            return true;
    return status->st_mode & S_IXUSR;
}

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* rustc keeps the objects of earlier edits in "incremental", beside cargo's fingerprints. */
static bool is_passed_over(const char *folder, const char *name)
{
    return strcmp(name, ".git") == 0 || strcmp(name, "node_modules") == 0 ||
           (strcmp(name, "incremental") == 0 && has_file(folder, ".fingerprint"));
}

/* Follows no link, so it neither loops nor leaves the tree. */
static void walk_folder(struct walk *walk, const char *top, const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode) && !is_passed_over(folder, name) && is_new(walk, &status))
            walk_folder(walk, top, path);
        else if (S_ISREG(status.st_mode) && may_hold_code(name, &status) &&
                 !project_path_is_scaffolding(project_path_below(path, top)) && is_new(walk, &status))
            g_ptr_array_add(walk->products, g_steal_pointer(&path));
    }
}

/* The nearest folder above the module that CMake, autoconf, Meson or cargo has marked as its own, or NULL. */
static char *build_folder_of(const char *module_path)
{
    static const char *const marks[] = {"CMakeCache.txt", "config.status", "build.ninja", ".fingerprint"};
    g_autofree char *folder = g_strdup(module_path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
            if (has_file(folder, marks[i]))
                return g_steal_pointer(&folder);
    }
    return NULL;
}

GPtrArray *build_products_find(const char *checkout, const GPtrArray *module_paths)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct walk walk = {g_ptr_array_new_with_free_func(g_free), seen};
    struct stat status;
    for (size_t i = 0; i < module_paths->len; i++)
        if (stat(module_paths->pdata[i], &status) == 0)
            is_new(&walk, &status);
    if (stat(checkout, &status) == 0 && is_new(&walk, &status))
        walk_folder(&walk, checkout, checkout);
    for (size_t i = 0; i < module_paths->len; i++) {
        const char *module = module_paths->pdata[i];
        g_autofree char *folder = project_path_below(module, checkout) ? NULL : build_folder_of(module);
        if (folder && stat(folder, &status) == 0 && is_new(&walk, &status))
            walk_folder(&walk, folder, folder);
    }
    g_ptr_array_sort(walk.products, compare_texts);
    return walk.products;
}
