#include "decoder/symbols/pack.h"

#include <errno.h>
#include <inttypes.h>

#include "decoder/base/output_file.h"
#include "decoder/base/whole_file.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/symbols/parallel.h"
#include "decoder/symbols/sources.h"
#include "decoder/symbols/split_dwarf.h"
#include "decoder/symbols/symbols.h"

void pack_init(struct pack *pack, struct symbols *symbols, const char *run_directory,
               bool (*wants_source)(const char *path), struct problems *problems)
{
    *pack = (struct pack){.symbols = symbols,
                          .run_directory = run_directory,
                          .wants_source = wants_source,
                          .modules = g_array_new(FALSE, FALSE, sizeof(struct packed_module)),
                          .seen_sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .problems = problems};
}

void pack_deinit(struct pack *pack)
{
    g_array_unref(pack->modules);
    g_hash_table_unref(pack->seen_sources);
}

static bool make_parent(const char *path, struct error *error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_mkdir_with_parents(folder, 0755) == 0 || error_set(error, "%s: %s", folder, g_strerror(errno));
}

static bool store(struct pack *pack, const char *name, const char *suffix, const struct elf_image *image,
                  int64_t time_ns, struct error *error)
{
    g_autofree char *path = g_strconcat(pack->run_directory, "/" PACK_FOLDER "/", name, suffix, NULL);
    if (!make_parent(path, error) || !elf_image_write(image, path, time_ns, error))
        return false;
    struct stat status;
    if (stat(path, &status) == 0)
        g_array_index(pack->modules, struct packed_module, pack->modules->len - 1).bytes += status.st_size;
    return true;
}

static bool store_sections(struct pack *pack, const char *name, const char *suffix, struct elf_file *file,
                           const char *const *sections, struct error *error)
{
    struct elf_image image = {.machine = file ? file->machine : EM_NONE};
    elf_image_add_from(&image, file, sections);
    return !file || store(pack, name, suffix, &image, file->modified_ns, error);
}

static bool store_main_file(struct pack *pack, struct module_symbols *module, const char *id,
                            struct error *error)
{
    static const char *const links[] = {".gnu_debugaltlink", ".debug_sup", NULL};
    const struct module_files *files = &module->files;
    const struct elf_file *dated = files->debug ? files->debug : files->opened->pdata[0];
    const GArray *starts = module_symbols_function_starts(module);
    struct elf_image image = {.machine = dated->machine};
    elf_image_add_from(&image, files->symbols, symbol_table_sections(files->symbols));
    elf_image_add_from(&image, files->debug,
                       pack->with_locations ? debug_sections_with_locations : debug_sections);
    elf_image_add_from(&image, files->debug, links);
    elf_image_add(&image, FUNCTION_STARTS_SECTION,
                  (struct span){(uint8_t *)starts->data, starts->len * sizeof(uint64_t)});
    return store(pack, id, PACK_MODULE_SUFFIX, &image, dated->modified_ns, error);
}

struct unit_survey {
    struct debug_info *debug;
    GHashTable *paths; /* interned */
    GMutex lock;
};

/* Reading a unit also finds its split part. */
static void survey_unit(void *context, size_t index)
{
    struct unit_survey *survey = context;
    struct unit *unit = debug_info_read_unit(survey->debug, index);
    g_mutex_lock(&survey->lock);
    for (size_t i = 0; unit && i < unit->rows->len; i++) {
        const char *file = g_array_index(unit->rows, struct line_row, i).file;
        if (file)
            g_hash_table_add(survey->paths, (void *)file);
    }
    g_mutex_unlock(&survey->lock);
    unit_free(unit);
}

static bool store_unit_files(struct pack *pack, struct debug_info *debug, const char *id, struct error *error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    struct unit_survey survey = {.debug = debug, .paths = paths};
    g_mutex_init(&survey.lock);
    parallel_for(debug->units->len, survey_unit, &survey);
    g_mutex_clear(&survey.lock);

    bool stored = store_sections(pack, id, ".dwp", debug->package, split_sections, error);
    for (size_t i = 0; stored && i < debug->units->len; i++) {
        const struct unit_entry *entry = &g_array_index(debug->units, struct unit_entry, i);
        g_autofree char *name = g_strdup_printf(PACK_SPLIT_NAME, entry->split_id);
        stored = store_sections(pack, name, "", entry->split_file, split_sections, error);
    }
    g_autoptr(GList) sources = g_hash_table_get_keys(paths);
    for (const GList *source = sources; stored && source; source = source->next)
        stored = pack_source(pack, debug->module, source->data, error);
    return stored;
}

static bool store_supplement(struct pack *pack, const struct module_symbols *module, struct error *error)
{
    const char *path;
    struct span id;
    if (!elf_file_supplement(module->files.debug, &path, &id))
        return true;
    g_autofree char *name = span_hex(id.bytes, id.size);
    return store_sections(pack, name, PACK_MODULE_SUFFIX, module->debug->supplement.debug, debug_sections,
                          error);
}

bool pack_module(struct pack *pack, const struct module *module, struct error *error)
{
    struct module_symbols *found = symbols_module(pack->symbols, module, true);
    struct packed_module row = {.module = module};
    if (module_symbols_found(found))
        row.content = module_symbols_has_lines(found) ? PACKED_LINES : PACKED_NAMES;
    if (row.content != PACKED_NOTHING || strchr(module->path, '/'))
        g_array_append_val(pack->modules, row);
    if (row.content == PACKED_NOTHING)
        return true;

    const struct elf_file *packed = found->files.packed;
    if (packed && packed->is_damaged)
        return error_set(error, "%s is damaged; remove it and pack again", packed->path);

    g_autofree char *id = module_id_text(module);
    if (!store_main_file(pack, found, id, error) || (found->debug && !store_supplement(pack, found, error)))
        return false;
    bool has_unit_files = found->debug && (found->debug->has_split_units || pack->wants_source);
    return !has_unit_files || store_unit_files(pack, found->debug, id, error);
}

bool pack_source(struct pack *pack, const struct module *module, const char *path, struct error *error)
{
    if (!pack->wants_source || !pack->wants_source(path) ||
        !g_hash_table_add(pack->seen_sources, g_strdup(path)))
        return true;
    const char *source = symbols_source(pack->symbols, path);
    size_t size;
    g_autofree char *text = whole_file_read(source, WHOLE_TEXT_MAX_SIZE, &size);
    if (!text)
        return true;
    if (symbols_source_changed(pack->symbols, module, source)) {
        problems_add_note(pack->problems, "%s " SOURCE_CHANGED_WORDS ". It was not packed.", path);
        return true;
    }
    g_autofree char *copy = source_packed_path(pack->run_directory, path);
    struct output_file file;
    if (!make_parent(copy, error) || !output_file_open(&file, copy, error))
        return false;
    fwrite(text, 1, size, file.stream);
    pack->sources++;
    pack->source_bytes += size;
    return output_file_commit(&file, error);
}
