#include "decoder/symbols/debug_info.h"

#include <dwarf.h>
#include <inttypes.h>

#include "decoder/symbols/unit_reader.h"

#define COMMON_SECTIONS                                                                              \
    ".debug_info", ".debug_line", ".debug_str", ".debug_abbrev", ".debug_rnglists", ".debug_ranges", \
        ".debug_str_offsets", ".debug_addr", ".debug_line_str"

const char *const debug_sections[] = {COMMON_SECTIONS, NULL};
const char *const debug_sections_with_locations[] = {COMMON_SECTIONS, ".debug_loclists", ".debug_loc", NULL};

/* libdw keeps every line table that it has read, so a reader is replaced after this many rows. */
enum { MAX_READER_ROWS = 1 << 19 };

struct dwarf_reader {
    struct dwarf_view main, supplement;
    size_t rows;
};

static void reader_free(void *pointer)
{
    struct dwarf_reader *reader = pointer;
    dwarf_view_deinit(&reader->main);
    dwarf_view_deinit(&reader->supplement);
    g_free(reader);
}

static struct dwarf_reader *reader_take(struct debug_info *info)
{
    struct dwarf_reader *reader = g_async_queue_try_pop(info->idle_readers);
    if (reader)
        return reader;
    reader = g_new0(struct dwarf_reader, 1);
    dwarf_view_init(&reader->main, &info->image);
    dwarf_view_init(&reader->supplement, &info->supplement_image);
    if (reader->main.dwarf && reader->supplement.dwarf)
        dwarf_setalt(reader->main.dwarf, reader->supplement.dwarf);
    return reader;
}

static void reader_give_back(struct debug_info *info, struct dwarf_reader *reader)
{
    if (reader->rows > MAX_READER_ROWS)
        reader_free(reader);
    else
        g_async_queue_push(info->idle_readers, reader);
}

/* From the units themselves, as clang writes no .debug_aranges. Several units may claim an inline function
 * that each of them compiled; the linker kept the first. */
static void index_units(struct debug_info *info)
{
    struct dwarf_reader *reader = reader_take(info);
    Dwarf_Die root;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(reader->main.dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (type == DW_UT_skeleton) {
            info->has_split_units = true;
            skeletons_add(&info->skeletons, &root);
        }
        size_t known = info->unit_ranges->len;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&root, next, &base, &start, &end)) > 0;) {
            if (!address_is_dropped(start))
                ranges_add(info->unit_ranges, (struct range){start, end, info->units->len, 0});
        }
        struct unit_entry entry = {.offset = dwarf_dieoffset(&root)};
        if (info->unit_ranges->len > known)
            g_array_append_val(info->units, entry);
    }
    ranges_flatten(info->unit_ranges);
    skeletons_sort(&info->skeletons);
    reader_give_back(info, reader);
}

/* libdw would decompress a file once for each thread, and would follow its link to a supplement unchecked. */
static void load_image(struct dwarf_image *image, struct elf_file *file)
{
    if (file->has_compressed_sections || elf_file_has(file, ".gnu_debugaltlink") ||
        elf_file_has(file, ".debug_sup"))
        dwarf_image_extract(image, file, debug_sections);
    else
        dwarf_image_borrow(image, file, debug_sections);
}

static void load_supplement(struct debug_info *info)
{
    if (!search_supplement(info->search, info->files->debug, &info->supplement))
        return;
    if (info->supplement.debug)
        load_image(&info->supplement_image, info->supplement.debug);
    else
        problems_add_note(info->search->problems,
                          "%s lacks the file that dwz split from its debug information, so inlined functions "
                          "may have no names. Give it with --symbols.",
                          info->module->path);
}

struct debug_info *debug_info_new(const struct module *module, const struct module_files *files,
                                  struct search *search, struct names *names)
{
    struct debug_info *info = g_new(struct debug_info, 1);
    *info = (struct debug_info){.module = module,
                                .files = files,
                                .search = search,
                                .names = names,
                                .units = g_array_new(FALSE, FALSE, sizeof(struct unit_entry)),
                                .unit_ranges = ranges_new(),
                                .idle_readers = g_async_queue_new_full(reader_free)};
    skeletons_init(&info->skeletons, files->debug);
    load_supplement(info);
    load_image(&info->image, files->debug);
    if (info->image.lines.size)
        line_section_move_dropped(info->image.lines.bytes, info->image.lines.size);
    index_units(info);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    g_async_queue_unref(info->idle_readers);
    for (size_t i = 0; i < info->units->len; i++) {
        struct unit_entry *entry = &g_array_index(info->units, struct unit_entry, i);
        unit_free(entry->unit);
        elf_file_close(entry->split_file);
    }
    g_array_unref(info->units);
    g_array_unref(info->unit_ranges);
    g_clear_pointer(&info->packages, g_ptr_array_unref);
    skeletons_deinit(&info->skeletons);
    dwarf_image_deinit(&info->image);
    dwarf_image_deinit(&info->supplement_image);
    module_files_deinit(&info->supplement);
    g_free(info);
}

static const GPtrArray *open_packages(struct debug_info *info)
{
    if (g_once_init_enter(&info->packages)) {
        GPtrArray *packages = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_close);
        g_autofree char *id = module_id_text(info->module), *packed_name = g_strconcat(id, ".dwp", NULL);
        g_autofree char *path = g_strconcat(info->module->path, ".dwp", NULL);
        g_autoptr(GPtrArray) paths = search_split_paths(info->search, info->files, path, packed_name);
        for (size_t i = 0; i < paths->len; i++) {
            struct elf_file *package = elf_file_open(paths->pdata[i]);
            if (package)
                g_ptr_array_add(packages, package);
        }
        g_once_init_leave(&info->packages, packages);
    }
    return info->packages;
}

bool debug_info_open_split(struct debug_info *info, struct unit_entry *entry, Dwarf_Die *skeleton,
                           struct split_unit *split)
{
    g_autofree char *path = split_path(skeleton, &entry->split_id);
    if (!path)
        return false;
    const struct skeletons *main = &info->skeletons;
    if (entry->split_file)
        return split_unit_init(split, entry->split_file, main, skeleton, entry->split_id);
    const GPtrArray *packages = open_packages(info);
    for (size_t i = 0; i < packages->len; i++) {
        struct elf_file *package = packages->pdata[i];
        if (split_unit_init(split, package, main, skeleton, entry->split_id)) {
            g_atomic_pointer_set(&info->package, package);
            return true;
        }
    }
    g_autofree char *packed_name = g_strdup_printf(PACK_SPLIT_NAME, entry->split_id);
    g_autoptr(GPtrArray) paths = search_split_paths(info->search, info->files, path, packed_name);
    for (size_t i = 0; i < paths->len; i++) {
        entry->split_file = elf_file_open(paths->pdata[i]);
        if (entry->split_file && split_unit_init(split, entry->split_file, main, skeleton, entry->split_id))
            return true;
        g_clear_pointer(&entry->split_file, elf_file_close);
    }
    if (g_atomic_int_compare_and_exchange(&info->lacks_split_unit, false, true))
        problems_add_note(
            info->search->problems,
            "Split debug information of %s is missing or of another build, so inlined functions "
            "are not told apart. Give its .dwo or .dwp files with --symbols.",
            info->module->path);
    return false;
}

struct unit *debug_info_read_unit(struct debug_info *info, uint32_t index)
{
    struct unit_entry *entry = &g_array_index(info->units, struct unit_entry, index);
    struct dwarf_reader *reader = reader_take(info);
    struct unit *unit = NULL;
    Dwarf_Die root;
    if (dwarf_offdie(reader->main.dwarf, entry->offset, &root)) {
        struct split_unit split = {0};
        unit = unit_read(&root, debug_info_open_split(info, entry, &root, &split) ? &split.root : NULL,
                         info->names);
        split_unit_deinit(&split);
        reader->rows += unit->rows->len;
    }
    reader_give_back(info, reader);
    return unit;
}

const struct unit *debug_info_unit(struct debug_info *info, uint32_t index)
{
    struct unit_entry *entry = &g_array_index(info->units, struct unit_entry, index);
    if (!entry->unit)
        entry->unit = debug_info_read_unit(info, index);
    return entry->unit;
}

const char *debug_info_unit_source(struct debug_info *info, uint32_t index, const char **directory)
{
    struct dwarf_reader *reader = reader_take(info);
    const char *path = NULL;
    Dwarf_Die root;
    Dwarf_Attribute attribute;
    *directory = NULL;
    if (dwarf_offdie(reader->main.dwarf, g_array_index(info->units, struct unit_entry, index).offset,
                     &root)) {
        const char *folder = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &attribute));
        const char *name = dwarf_diename(&root);
        *directory = folder ? names_intern(info->names, folder) : NULL;
        path = name ? names_path(info->names, *directory, name) : NULL;
    }
    reader_give_back(info, reader);
    return path;
}
