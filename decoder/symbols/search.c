#include "decoder/symbols/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

#include "decoder/base/cursor.h"
#include "decoder/symbols/debuginfod.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_LINKS = 40, MAX_INDEX_DEPTH = 16, MAX_INDEX_ENTRIES = 200000, SHORT_ID_SIZE = 4 };

struct hunt {
    struct search *search;
    const struct module *module;
    struct module_files *files;
    char *id;
};

static char **copy_list(const char *const *list)
{
    return list ? g_strdupv((char **)list) : g_new0(char *, 1);
}

void search_init(struct search *search, const struct symbols_options *options, struct problems *problems)
{
    *search = (struct search){
        .symbol_paths = copy_list(options->symbol_paths),
        .pack_directories = copy_list(options->pack_directories),
        .sysroot = g_strdup(options->sysroot),
        .start_wall_ns = options->start_wall_ns,
        .pids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .problems = problems,
    };
}

void search_deinit(struct search *search)
{
    g_strfreev(search->symbol_paths);
    g_strfreev(search->pack_directories);
    g_free(search->sysroot);
    g_array_unref(search->pids);
    g_clear_pointer(&search->index, g_hash_table_unref);
}

char *module_id_text(const struct module *module)
{
    if (module->build_id_size)
        return span_hex(module->build_id, module->build_id_size);
    return g_strdup_printf("content-%016" PRIx64, module->content_hash);
}

char *path_in_root(const char *root, const char *path)
{
    g_autofree char *inner = g_canonicalize_filename(path, "/");
    for (size_t end = 0, links = 0; inner[end] && links < MAX_LINKS;) {
        end += 1 + strcspn(inner + end + 1, "/");
        g_autofree char *step = g_strndup(inner, end), *outer = g_strconcat(root, step, NULL);
        g_autofree char *target = g_file_read_link(outer, NULL);
        if (target) {
            g_autofree char *folder = g_path_get_dirname(step);
            g_autofree char *followed = g_strconcat(target, inner + end, NULL);
            g_free(inner);
            inner = g_canonicalize_filename(followed, folder);
            end = 0;
            links++;
        }
    }
    return g_build_filename(root, inner, NULL);
}

static void index_file(GHashTable *index, const char *path)
{
    bool is_split = g_str_has_suffix(path, ".dwo") || g_str_has_suffix(path, ".dwp");
    struct elf_file *file = is_split || g_str_has_suffix(path, ".o") ? NULL : elf_file_open(path);
    if (!is_split && !file)
        return;
    char *key = is_split ? g_path_get_basename(path) : span_hex(file->build_id.bytes, file->build_id.size);
    GPtrArray *paths = g_hash_table_lookup(index, key);
    if (paths)
        g_free(key);
    else
        g_hash_table_insert(index, key, paths = g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(paths, g_strdup(path));
    elf_file_close(file);
}

static void index_path(GHashTable *index, const char *path, unsigned depth, size_t *entries)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder) {
        index_file(index, path);
        return;
    }
    if (depth > MAX_INDEX_DEPTH || (depth > 0 && g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
        return;
    for (const char *name; (name = g_dir_read_name(folder)) && ++*entries < MAX_INDEX_ENTRIES;) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        bool is_tried_by_name = depth == 0 && strcmp(name, ".build-id") == 0;
        if (!is_tried_by_name && strcmp(name, ".git") != 0)
            index_path(index, entry, depth + 1, entries);
    }
}

/* Files without a build id are under "", and split DWARF is under its name. */
static const GPtrArray *indexed_paths(struct search *search, const char *key)
{
    if (g_once_init_enter(&search->index)) {
        GHashTable *index =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
        for (char **path = search->symbol_paths; *path; path++)
            index_path(index, *path, 0, &(size_t){0});
        g_once_init_leave(&search->index, index);
    }
    return g_hash_table_lookup(search->index, key);
}

static const char *debug_link(struct elf_file *binary, uint32_t *checksum)
{
    struct span link = elf_file_section(binary, ".gnu_debuglink");
    struct cursor cursor = cursor_over(link.bytes, link.size, NULL);
    size_t length = link.size ? strnlen((const char *)link.bytes, link.size) : 0;
    bool is_whole =
        cursor_skip(&cursor, (length + 4) & ~3U) && cursor_read(&cursor, checksum, sizeof *checksum);
    return is_whole ? (const char *)link.bytes : NULL;
}

static bool is_same_build(const struct hunt *hunt, const struct elf_file *file)
{
    const struct module *module = hunt->module;
    if (module->build_id_size)
        return file->build_id.size == module->build_id_size &&
               memcmp(file->build_id.bytes, module->build_id, module->build_id_size) == 0;
    if (file->has_code && elf_file_content_hash(file, true) == module->content_hash)
        return true;
    struct elf_file *binary = hunt->files->binary;
    uint32_t checksum;
    if (!binary)
        return false;
    if (debug_link(binary, &checksum) && crc32_z(0, file->image.bytes, file->image.size) == checksum)
        return true;
    return file->has_code && elf_file_content_hash(file, false) == elf_file_content_hash(binary, false);
}

static void accept_file(struct module_files *files, struct elf_file *file)
{
    g_ptr_array_add(files->opened, file);
    if (!files->binary && file->has_code)
        files->binary = file;
    if (!files->debug && (elf_file_has(file, ".debug_info") || elf_file_has(file, ".debug_str")))
        files->debug = file;
    if (elf_file_has(file, ".symtab") ? !elf_file_has(files->symbols, ".symtab")
                                      : !files->symbols && elf_file_has(file, ".dynsym"))
        files->symbols = file;
}

/* Frees the path, which may be NULL. */
static void try_path(struct hunt *hunt, char *path)
{
    bool is_done = hunt->files->binary && hunt->files->debug;
    struct elf_file *file = path && !is_done ? elf_file_open(path) : NULL;
    if (file && is_same_build(hunt, file))
        accept_file(hunt->files, file);
    else
        elf_file_close(file);
    g_free(path);
}

/* Tries a path of the recorded system, and frees it. */
static void try_system_path(struct hunt *hunt, char *path)
{
    if (hunt->search->sysroot)
        try_path(hunt, path_in_root(hunt->search->sysroot, path));
    try_path(hunt, path);
}

static bool has_identity(const struct module *module)
{
    return module->build_id_size || module->content_hash;
}

static void try_packs(struct hunt *hunt)
{
    for (char **run = hunt->search->pack_directories; *run && !hunt->files->debug; run++) {
        g_autofree char *path = g_strconcat(*run, "/" PACK_FOLDER "/", hunt->id, PACK_MODULE_SUFFIX, NULL);
        struct elf_file *file = has_identity(hunt->module) ? elf_file_open(path) : NULL;
        if (file)
            accept_file(hunt->files, hunt->files->packed = file);
    }
}

static void try_recorded_path(struct hunt *hunt)
{
    const char *root = hunt->search->sysroot, *recorded = hunt->module->path;
    g_autofree char *path = root ? path_in_root(root, recorded) : g_strdup(recorded);
    struct elf_file *file = elf_file_open(path);
    /* One that is cut short counts as unreadable, so that a whole copy can take its place. */
    if (file && file->is_damaged)
        g_clear_pointer(&file, elf_file_close);
    if (file && (!has_identity(hunt->module) || is_same_build(hunt, file))) {
        accept_file(hunt->files, file);
        return;
    }
    if (file) {
        g_autofree char *id = span_hex(file->build_id.bytes, MIN(file->build_id.size, SHORT_ID_SIZE));
        hunt->files->other_build = hunt->module->build_id_size
                                       ? g_strdup_printf("build id %.*s.., now %s%s", 2 * SHORT_ID_SIZE,
                                                         hunt->id, id, *id ? ".." : "none")
                                       : g_strdup("its contents differ");
    }
    elf_file_close(file);
    if (root)
        try_path(hunt, g_strdup(recorded));
}

/* Only root may open map_files; `exe` and `root` are open to the process's owner. */
static void try_process(struct hunt *hunt, uint32_t pid)
{
    g_autofree char *root = g_strdup_printf("/proc/%" PRIu32 "/root", pid);
    g_autofree char *mappings = g_strdup_printf("/proc/%" PRIu32 "/map_files", pid);
    try_path(hunt, g_strdup_printf("/proc/%" PRIu32 "/exe", pid));
    try_path(hunt, path_in_root(root, hunt->module->path));
    g_autoptr(GDir) folder = g_dir_open(mappings, 0, NULL);
    for (const char *name; folder && !hunt->files->binary && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(mappings, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (target && g_str_has_suffix(target, " (deleted)"))
            try_path(hunt, g_steal_pointer(&path));
    }
}

static void try_named_paths(struct hunt *hunt)
{
    g_autofree char *name = g_path_get_basename(hunt->module->path);
    g_autofree char *by_id = g_strdup_printf(".build-id/%.2s/%s.debug", hunt->id, hunt->id + 2);
    for (char **path = hunt->search->symbol_paths; *path; path++) {
        try_path(hunt, g_strdup(*path));
        try_path(hunt, g_build_filename(*path, name, NULL));
        try_path(hunt, g_build_filename(*path, by_id, NULL));
    }
    if (hunt->module->build_id_size)
        try_system_path(hunt, g_build_filename(DEBUG_FOLDER, by_id, NULL));
}

static void try_debug_link(struct hunt *hunt)
{
    const char *name = debug_link(hunt->files->binary, &(uint32_t){0});
    if (!name)
        return;
    g_autofree char *real = realpath(hunt->files->binary->path, NULL);
    const char *const beside[] = {hunt->module->path, real};
    for (size_t i = 0; i < G_N_ELEMENTS(beside) && beside[i]; i++) {
        g_autofree char *folder = g_path_get_dirname(beside[i]);
        try_system_path(hunt, g_build_filename(folder, name, NULL));
        try_system_path(hunt, g_build_filename(folder, ".debug", name, NULL));
        try_system_path(hunt, g_build_filename(DEBUG_FOLDER, folder, name, NULL));
    }
}

static void try_index(struct hunt *hunt)
{
    const GPtrArray *paths = indexed_paths(hunt->search, hunt->module->build_id_size ? hunt->id : "");
    /* Twice, as without a build id a debug file is known only through its binary. */
    for (size_t i = 0; paths && i < 2 * (size_t)paths->len && !hunt->files->debug; i++)
        try_path(hunt, g_strdup(paths->pdata[i % paths->len]));
}

static void try_debuginfod(struct hunt *hunt)
{
    struct span id = {(uint8_t *)hunt->module->build_id, hunt->module->build_id_size};
    try_path(hunt, debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, id, hunt->search->problems));
    if (hunt->files->opened->len == 0)
        try_path(hunt, debuginfod_fetch(DEBUGINFOD_BINARY, id, hunt->search->problems));
}

void search_module(struct search *search, const struct module *module, struct module_files *files)
{
    *files = (struct module_files){.opened = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_close)};
    g_autofree char *id = module_id_text(module);
    struct hunt hunt = {search, module, files, id};
    try_packs(&hunt);
    try_recorded_path(&hunt);
    for (size_t i = 0; i < search->pids->len && !files->binary && !files->debug; i++)
        try_process(&hunt, g_array_index(search->pids, uint32_t, i));
    try_named_paths(&hunt);
    if (!files->debug)
        try_debug_link(&hunt);
    if (!files->debug)
        try_index(&hunt);
    if (!files->debug)
        try_debuginfod(&hunt);
}

bool search_supplement(struct search *search, struct elf_file *debug, struct module_files *files)
{
    const char *name;
    struct span id;
    if (!elf_file_supplement(debug, &name, &id))
        return false;
    g_autofree char *real = realpath(debug->path, NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : debug->path);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    struct module supplement = {.path = path, .build_id_size = id.size};
    memcpy(supplement.build_id, id.bytes, id.size);
    search_module(search, &supplement, files);
    return true;
}

void module_files_deinit(struct module_files *files)
{
    g_clear_pointer(&files->opened, g_ptr_array_unref);
    g_free(files->other_build);
}

GPtrArray *search_split_paths(struct search *search, const struct module_files *files, const char *path,
                              const char *packed_name)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *name = g_path_get_basename(path);
    for (char **run = search->pack_directories; *run; run++)
        g_ptr_array_add(paths, g_build_filename(*run, PACK_FOLDER, packed_name, NULL));
    if (search->sysroot)
        g_ptr_array_add(paths, path_in_root(search->sysroot, path));
    g_ptr_array_add(paths, g_strdup(path));
    for (size_t i = 0; i < files->opened->len; i++) {
        g_autofree char *folder = g_path_get_dirname(((struct elf_file *)files->opened->pdata[i])->path);
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    const GPtrArray *indexed = indexed_paths(search, name);
    for (size_t i = 0; indexed && i < indexed->len; i++)
        g_ptr_array_add(paths, g_strdup(indexed->pdata[i]));
    return paths;
}
