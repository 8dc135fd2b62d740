#include "preload/rewrite/selection/debug_sources.h"

#include <dwarf.h>
#include <string.h>

#include "recorder/os/list.h"

struct folder {
    const char *name;
    bool is_tested;
};

struct search {
    const struct debug_file *file;
    debug_source_test *test;
    void *context;
    LIST(struct folder) folders;
    bool has_found;

    /* Of the unit that is being read. */
    unsigned offset_size, address_size;
    uint64_t string_base;
    const char *build_folder;
};

/* Both halves of a field are 0 where its form has no such value. */
struct field {
    uint64_t number;
    const char *text;
};

/* Splits off a unit of .debug_info or .debug_line. */
static struct reader next_unit(struct search *search, struct reader *section)
{
    uint64_t size = reader_fixed(section, 4);
    search->offset_size = size == UINT32_MAX ? 8 : 4;
    return reader_part(section, size == UINT32_MAX ? reader_fixed(section, 8) : size);
}

static struct field text_at(struct reader section, uint64_t offset)
{
    struct reader rest = debug_file_from(section, offset);
    return (struct field){.text = debug_file_string(&rest)};
}

static struct field indexed_text(const struct search *search, uint64_t index)
{
    struct reader entry =
        debug_file_from(search->file->string_offsets, search->string_base + index * search->offset_size);
    uint64_t offset = reader_fixed(&entry, search->offset_size);
    return entry.failed ? (struct field){0} : text_at(search->file->strings, offset);
}

/* Knows the forms that compilers use for a unit's own attributes and in line tables. Any other fails. */
static struct field read_field(const struct search *search, struct reader *reader, uint64_t form)
{
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = debug_file_string(reader)};
    case DW_FORM_strp:
        return text_at(search->file->strings, reader_fixed(reader, search->offset_size));
    case DW_FORM_line_strp:
        return text_at(search->file->line_strings, reader_fixed(reader, search->offset_size));
    case DW_FORM_strx:
        return indexed_text(search, reader_uleb128(reader));
    case DW_FORM_strx1 ... DW_FORM_strx4:
        return indexed_text(search, reader_fixed(reader, form - DW_FORM_strx1 + 1));
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
        return (struct field){.number = reader_fixed(reader, form - DW_FORM_addrx1 + 1)};
    case DW_FORM_addr:
        return (struct field){.number = reader_fixed(reader, search->address_size)};
    case DW_FORM_sec_offset:
        return (struct field){.number = reader_fixed(reader, search->offset_size)};
    case DW_FORM_data1:
    case DW_FORM_flag:
        return (struct field){.number = reader_byte(reader)};
    case DW_FORM_data2:
        return (struct field){.number = reader_fixed(reader, 2)};
    case DW_FORM_data4:
        return (struct field){.number = reader_fixed(reader, 4)};
    case DW_FORM_data8:
        return (struct field){.number = reader_fixed(reader, 8)};
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_addrx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
        return (struct field){.number = reader_uleb128(reader)};
    case DW_FORM_data16:
        reader_part(reader, 16);
        return (struct field){0};
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return (struct field){0};
    default:
        return (struct field){.number = reader_fail(reader)};
    }
}

/* False after an abbreviation's last attribute. */
static bool next_attribute(struct reader *abbreviation, uint64_t *name, uint64_t *form)
{
    *name = reader_uleb128(abbreviation);
    *form = reader_uleb128(abbreviation);
    if (*form == DW_FORM_implicit_const)
        reader_sleb128(abbreviation);
    return *name != 0;
}

static struct reader find_abbreviation(const struct search *search, uint64_t offset, uint64_t code)
{
    struct reader table = debug_file_from(search->file->abbreviations, offset);
    for (uint64_t found, name, form; (found = reader_uleb128(&table));) {
        reader_uleb128(&table); /* the tag */
        reader_byte(&table);    /* whether it has children */
        if (found == code)
            return table;
        while (next_attribute(&table, &name, &form))
            continue;
    }
    return (struct reader){.failed = true};
}

static void add_folder(struct search *search, struct reader *header, const char *name)
{
    if (name && LIST_RESERVE(search->folders, 1))
        LIST_ADD(search->folders, name, false);
    else
        reader_fail(header);
}

static void test_file(struct search *search, struct reader *header, const char *name, uint64_t folder_index)
{
    if (!name || folder_index >= search->folders.count) {
        reader_fail(header);
        return;
    }
    struct folder *folder = &search->folders.items[folder_index];
    bool is_in_folder = !strchr(name, '/');
    /* "<built-in>" and the like are no files. */
    if (*name == '<' || (is_in_folder && folder->is_tested))
        return;
    folder->is_tested |= is_in_folder;
    search->has_found =
        search->test(&(struct debug_source){search->build_folder, folder->name, name}, search->context);
}

/* Up to DWARF 4, each list ends with an empty name, and folder 0 is implied. */
static void read_old_lists(struct search *search, struct reader *header)
{
    add_folder(search, header, "");
    for (const char *name; (name = debug_file_string(header)) && *name;)
        add_folder(search, header, name);
    for (const char *name; !search->has_found && (name = debug_file_string(header)) && *name;) {
        uint64_t folder = reader_uleb128(header);
        reader_uleb128(header); /* its time */
        reader_uleb128(header); /* its size */
        test_file(search, header, name, folder);
    }
}

/* From DWARF 5, each list starts with the forms of its entries' fields. */
static void read_list(struct search *search, struct reader *header, bool is_of_files)
{
    unsigned field_count = reader_byte(header);
    const struct reader formats = *header;
    for (unsigned i = 0; i < 2 * field_count; i++)
        reader_uleb128(header);
    for (uint64_t left = reader_uleb128(header); left > 0 && !header->failed && !search->has_found; left--) {
        struct reader format = formats;
        struct field entry = {0};
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = reader_uleb128(&format);
            struct field field = read_field(search, header, reader_uleb128(&format));
            if (content == DW_LNCT_path)
                entry.text = field.text;
            else if (content == DW_LNCT_directory_index)
                entry.number = field.number;
        }
        if (is_of_files)
            test_file(search, header, entry.text, entry.number);
        else if (search->folders.count == 0 && entry.text && strcmp(entry.text, search->build_folder) == 0)
            add_folder(search, header, "");
        else
            add_folder(search, header, entry.text);
    }
}

static bool read_line_header(struct search *search, uint64_t offset)
{
    struct reader rest = debug_file_from(search->file->lines, offset), header = next_unit(search, &rest);
    uint64_t version = reader_fixed(&header, 2);
    /* The sizes of an address and a selector, the header's length, and what only the line program needs. */
    reader_part(&header, (version >= 5 ? 2 : 0) + search->offset_size + (version >= 4 ? 5 : 4));
    reader_part(&header, reader_byte(&header) - 1u);
    search->folders.count = 0;
    if (version < 5) {
        read_old_lists(search, &header);
    } else {
        read_list(search, &header, false);
        read_list(search, &header, true);
    }
    return !header.failed;
}

/* The offset of the unit's line table, or UINT64_MAX. */
static uint64_t read_attributes(struct search *search, struct reader *entry, struct reader abbreviation)
{
    uint64_t line_table = UINT64_MAX;
    search->build_folder = "";
    for (uint64_t name, form; next_attribute(&abbreviation, &name, &form);) {
        struct field field = read_field(search, entry, form);
        if (name == DW_AT_stmt_list)
            line_table = field.number;
        else if (name == DW_AT_str_offsets_base)
            search->string_base = field.number;
        else if (name == DW_AT_comp_dir && field.text)
            search->build_folder = field.text;
    }
    if (abbreviation.failed)
        reader_fail(entry);
    return line_table;
}

static bool read_unit(struct search *search, struct reader unit)
{
    uint64_t version = reader_fixed(&unit, 2), type = version >= 5 ? reader_byte(&unit) : DW_UT_compile;
    if (version >= 5)
        search->address_size = reader_byte(&unit);
    uint64_t abbreviations = reader_fixed(&unit, search->offset_size);
    if (version < 5)
        search->address_size = reader_byte(&unit);
    if (unit.failed || version > 5 || search->address_size > sizeof(uint64_t))
        return false;
    if (type == DW_UT_skeleton)
        reader_fixed(&unit, 8); /* the id of its split part */
    else if (type != DW_UT_compile)
        return true;
    struct reader abbreviation = find_abbreviation(search, abbreviations, reader_uleb128(&unit));
    /* Twice, as the base of indexed strings may come after them. */
    struct reader first_pass = unit;
    read_attributes(search, &first_pass, abbreviation);
    uint64_t line_table = read_attributes(search, &unit, abbreviation);
    return !unit.failed && (line_table == UINT64_MAX || read_line_header(search, line_table));
}

enum debug_search debug_sources_search(const struct debug_file *file, debug_source_test *test, void *context)
{
    if (file->is_opaque)
        return DEBUG_SOURCES_UNREADABLE;
    struct search search = {.file = file, .test = test, .context = context};
    bool is_readable = true;
    for (struct reader units = file->info; reader_has_more(&units) && !search.has_found;)
        is_readable &= read_unit(&search, next_unit(&search, &units));
    LIST_FREE(search.folders);
    return search.has_found ? DEBUG_SOURCE_FOUND
           : is_readable    ? DEBUG_SOURCE_ABSENT
                            : DEBUG_SOURCES_UNREADABLE;
}
