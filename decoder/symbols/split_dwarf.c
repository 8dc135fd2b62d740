#include "decoder/symbols/split_dwarf.h"

#include <dwarf.h>

#include "decoder/base/cursor.h"

const char *const split_sections[] = {".debug_info.dwo",
                                      ".debug_abbrev.dwo",
                                      ".debug_str_offsets.dwo",
                                      ".debug_rnglists.dwo",
                                      ".debug_str.dwo",
                                      ".debug_cu_index",
                                      NULL};

/* What a package's index calls the first of those sections. */
static const uint32_t index_columns[] = {DW_SECT_INFO, DW_SECT_ABBREV, DW_SECT_STR_OFFSETS, DW_SECT_RNGLISTS};

struct package_index {
    struct span bytes;
    struct {
        uint32_t version, columns, units, slots;
    } header;
};

char *split_path(Dwarf_Die *skeleton, uint64_t *id)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, id, NULL, NULL) != 0)
        return NULL;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    return name[0] == '/' || !folder ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

static struct span span_from(struct span whole, uint64_t offset, uint64_t size)
{
    if (offset >= whole.size)
        return (struct span){0};
    return (struct span){whole.bytes + offset, MIN(size, whole.size - offset)};
}

/* After the header and the ids, the index is 32-bit words: a row number for each slot, the columns' kinds,
 * the rows of offsets, the rows of sizes. */
static uint32_t index_word(const struct package_index *index, uint64_t position)
{
    struct cursor cursor = cursor_over(index->bytes.bytes, index->bytes.size, NULL);
    uint32_t word;
    uint64_t offset = sizeof index->header + index->header.slots * sizeof(uint64_t) + position * sizeof word;
    return cursor_skip(&cursor, offset) && cursor_read(&cursor, &word, sizeof word) ? word : 0;
}

/* Returns the unit's row, from 1, or 0. */
static uint32_t find_row(struct package_index *index, uint64_t id)
{
    struct cursor cursor = cursor_over(index->bytes.bytes, index->bytes.size, NULL);
    if (!cursor_read(&cursor, &index->header, sizeof index->header) ||
        index->header.columns > DW_SECT_RNGLISTS)
        return 0;
    uint64_t slot_id;
    for (uint32_t slot = 0; slot < index->header.slots && cursor_read(&cursor, &slot_id, sizeof slot_id);
         slot++) {
        if (slot_id == id)
            return index_word(index, slot);
    }
    return 0;
}

static struct span contribution(const struct package_index *index, uint32_t row, uint32_t kind,
                                struct span section)
{
    uint64_t columns = index->header.columns, kinds = index->header.slots;
    for (uint64_t column = 0; column < columns; column++) {
        uint64_t offset = kinds + row * columns + column, size = offset + index->header.units * columns;
        if (index_word(index, kinds + column) == kind)
            return span_from(section, index_word(index, offset), index_word(index, size));
    }
    return (struct span){0};
}

static void add_own_sections(struct elf_image *image, struct elf_file *file, uint64_t id)
{
    struct package_index index = {.bytes = elf_file_section(file, ".debug_cu_index")};
    uint32_t row = find_row(&index, id);
    if (index.bytes.size && !row)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(index_columns); i++) {
        struct span section = elf_file_section(file, split_sections[i]);
        elf_image_add(image, split_sections[i],
                      row ? contribution(&index, row, index_columns[i], section) : section);
    }
    elf_image_add(image, ".debug_str.dwo", elf_file_section(file, ".debug_str.dwo"));
}

static struct span skeleton_table(struct elf_file *main, const char *section, Dwarf_Die *skeleton,
                                  unsigned base_attribute)
{
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;
    dwarf_formudata(dwarf_attr(skeleton, base_attribute, &attribute), &base);
    return span_from(elf_file_section(main, section), base, UINT64_MAX);
}

bool split_unit_init(struct split_unit *split, struct elf_file *file, struct elf_file *main,
                     Dwarf_Die *skeleton, uint64_t id)
{
    struct elf_image image = {0};
    add_own_sections(&image, file, id);
    unsigned address_base = dwarf_hasattr(skeleton, DW_AT_addr_base) ? DW_AT_addr_base : DW_AT_GNU_addr_base;
    elf_image_add(&image, ".debug_addr.dwo", skeleton_table(main, ".debug_addr", skeleton, address_base));
    elf_image_add(&image, ".debug_ranges.dwo",
                  skeleton_table(main, ".debug_ranges", skeleton, DW_AT_GNU_ranges_base));

    dwarf_view_init(&split->view, &image);
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(split->view.dwarf, unit, &unit, NULL, NULL, &split->root, NULL) == 0;) {
        uint64_t unit_id;
        if (dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &unit_id, NULL, NULL) == 0 && unit_id == id)
            return true;
    }
    split_unit_deinit(split);
    return false;
}

void split_unit_deinit(struct split_unit *split)
{
    dwarf_view_deinit(&split->view);
}
