#include "decoder/symbols/split_dwarf.h"

#include <dwarf.h>
#include <string.h>

#include "decoder/base/compare.h"
#include "decoder/base/cursor.h"
#include "decoder/symbols/ranges.h"

const char *const split_sections[] = {".debug_info.dwo",     ".debug_abbrev.dwo",   ".debug_str_offsets.dwo",
                                      ".debug_rnglists.dwo", ".debug_loclists.dwo", ".debug_loc.dwo",
                                      ".debug_str.dwo",      ".debug_cu_index",     NULL};

enum { STRING_OFFSETS_HEADER_SIZE = 8 }; /* in 32-bit DWARF 5; before it, there is no header */

/* What a package's index calls the first of those sections. */
static const uint32_t index_columns[] = {DW_SECT_INFO,     DW_SECT_ABBREV,   DW_SECT_STR_OFFSETS,
                                         DW_SECT_RNGLISTS, DW_SECT_LOCLISTS, DW_SECT_LOCLISTS};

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

/* All units of a package share its strings, which are too many to copy for each. This gathers those that
 * one unit's offsets name, and renumbers the offsets. */
static void gather_strings(GByteArray *offsets, size_t header_size, struct span all, GByteArray *own)
{
    for (size_t at = header_size; at + sizeof(uint32_t) <= offsets->len; at += sizeof(uint32_t)) {
        uint32_t old_offset, new_offset = own->len;
        memcpy(&old_offset, offsets->data + at, sizeof old_offset);
        memcpy(offsets->data + at, &new_offset, sizeof new_offset);
        struct span text = span_from(all, old_offset, UINT64_MAX);
        if (text.size)
            g_byte_array_append(own, text.bytes, strnlen((const char *)text.bytes, text.size));
        g_byte_array_append(own, (const uint8_t *)"", 1);
        if (own->len > all.size + offsets->len)
            return; /* damaged: sound offsets name each string once */
    }
}

static bool is_64_bit(struct span unit)
{
    return unit.size >= sizeof(uint32_t) && memcmp(unit.bytes, "\xff\xff\xff\xff", sizeof(uint32_t)) == 0;
}

/* The image may point into `offsets` and `strings`, which start empty. */
static bool add_own_sections(struct elf_image *image, struct elf_file *file, uint64_t id, GByteArray *offsets,
                             GByteArray *strings)
{
    struct package_index index = {.bytes = elf_file_section(file, ".debug_cu_index")};
    uint32_t row = find_row(&index, id);
    if (index.bytes.size && !row)
        return false;
    struct span text = elf_file_section(file, ".debug_str.dwo"), unit = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(index_columns); i++) {
        struct span section = elf_file_section(file, split_sections[i]);
        if (row)
            section = contribution(&index, row, index_columns[i], section);
        if (index_columns[i] == DW_SECT_INFO)
            unit = section;
        if (row && index_columns[i] == DW_SECT_STR_OFFSETS && !is_64_bit(unit)) {
            g_byte_array_append(offsets, section.bytes, section.size);
            gather_strings(offsets, index.header.version >= 5 ? STRING_OFFSETS_HEADER_SIZE : 0, text,
                           strings);
            section = (struct span){offsets->data, offsets->len};
            text = (struct span){strings->data, strings->len};
        }
        elf_image_add(image, split_sections[i], section);
    }
    elf_image_add(image, ".debug_str.dwo", text);
    return true;
}

static uint64_t base_of(Dwarf_Die *skeleton, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;
    dwarf_formudata(dwarf_attr(skeleton, name, &attribute), &base);
    return base;
}

static uint64_t address_base(Dwarf_Die *skeleton)
{
    return base_of(skeleton,
                   dwarf_hasattr(skeleton, DW_AT_addr_base) ? DW_AT_addr_base : DW_AT_GNU_addr_base);
}

void skeletons_init(struct skeletons *skeletons, struct elf_file *file)
{
    *skeletons = (struct skeletons){file, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                    g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void skeletons_add(struct skeletons *skeletons, Dwarf_Die *skeleton)
{
    uint64_t addresses = address_base(skeleton), ranges = base_of(skeleton, DW_AT_GNU_ranges_base);
    g_array_append_val(skeletons->address_bases, addresses);
    g_array_append_val(skeletons->range_bases, ranges);
}

static int compare_bases(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return COMPARE(a, b);
}

void skeletons_sort(struct skeletons *skeletons)
{
    g_array_sort(skeletons->address_bases, compare_bases);
    g_array_sort(skeletons->range_bases, compare_bases);
}

void skeletons_deinit(struct skeletons *skeletons)
{
    g_array_unref(skeletons->address_bases);
    g_array_unref(skeletons->range_bases);
}

/* A unit's share of a table ends where the next one's starts. */
static struct span share_of(struct span table, const GArray *bases, uint64_t base)
{
    size_t next = addresses_up_to(bases, base);
    return span_from(table, base,
                     next < bases->len ? g_array_index(bases, uint64_t, next) - base : UINT64_MAX);
}

bool split_unit_init(struct split_unit *split, struct elf_file *file, const struct skeletons *main,
                     Dwarf_Die *skeleton, uint64_t id)
{
    struct elf_image image = {.machine = main->file->machine};
    g_autoptr(GByteArray) offsets = g_byte_array_new(), strings = g_byte_array_new();
    if (!add_own_sections(&image, file, id, offsets, strings))
        return false;
    elf_image_add(
        &image, ".debug_addr.dwo",
        share_of(elf_file_section(main->file, ".debug_addr"), main->address_bases, address_base(skeleton)));
    elf_image_add(&image, ".debug_ranges.dwo",
                  share_of(elf_file_section(main->file, ".debug_ranges"), main->range_bases,
                           base_of(skeleton, DW_AT_GNU_ranges_base)));

    dwarf_image_join(&split->image, &image);
    dwarf_view_init(&split->view, &split->image);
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
    dwarf_image_deinit(&split->image);
}
