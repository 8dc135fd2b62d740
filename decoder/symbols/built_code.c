#include "decoder/symbols/built_code.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "decoder/base/compare.h"
#include "decoder/symbols/unit_reader.h"

static void built_function_clear(void *pointer)
{
    g_clear_pointer(&((struct built_function *)pointer)->lines, g_array_unref);
}

GArray *built_functions_new(void)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct built_function));
    g_array_set_clear_func(functions, built_function_clear);
    return functions;
}

struct unit_survey {
    const struct unit *unit;
    struct names *names;
    GArray *functions;
    size_t first;        /* of this unit's functions */
    GHashTable *numbers; /* an index into `functions` plus 1, by struct source_function */
};

static struct built_function *function_for(const struct unit_survey *survey,
                                           const struct source_function *source)
{
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(survey->numbers, source));
    return number ? &g_array_index(survey->functions, struct built_function, number - 1) : NULL;
}

static void add_function(struct unit_survey *survey, const struct scope *scope)
{
    const struct source_function *source = scope->function;
    if (!source->name || !source->file || !source->line)
        return;
    if (!function_for(survey, source)) {
        const char *symbol = names_intern(survey->names, source->name);
        struct built_function function = {
            .symbol = symbol,
            .name = names_demangle(survey->names, symbol),
            .file = source->file,
            .line = source->line,
            .lines = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
            .is_optimised = survey->unit->is_optimised,
            .has_hidden_copies = source->is_inlined,
        };
        g_array_append_val(survey->functions, function);
        g_hash_table_insert(survey->numbers, (void *)source, GSIZE_TO_POINTER(survey->functions->len));
    }
    function_for(survey, source)->has_hidden_copies &= scope->parent == NO_INDEX;
}

static struct built_function *owner_by_address(const struct unit_survey *survey, const struct line_row *row)
{
    const struct scope *scope = unit_innermost_scope(survey->unit, row->address);
    while (scope && (scope->function->file != row->file || scope->function->line > row->line))
        scope = unit_parent_scope(survey->unit, scope);
    return scope ? function_for(survey, scope->function) : NULL;
}

static int compare_positions(const void *left, const void *right)
{
    const struct built_function *a = left, *b = right;
    if (a->file != b->file)
        return (uintptr_t)a->file < (uintptr_t)b->file ? -1 : 1;
    return COMPARE(a->line, b->line);
}

/* Dropped functions all have one address, so a line goes to the last one that starts before it. */
static struct built_function *owner_by_position(const struct unit_survey *survey, const struct line_row *row)
{
    struct built_function *functions = (struct built_function *)survey->functions->data;
    const struct built_function position = {.file = row->file, .line = row->line};
    size_t low = survey->first, high = survey->functions->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_positions(&functions[middle], &position) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > survey->first && functions[low - 1].file == row->file ? &functions[low - 1] : NULL;
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(a, b);
}

static void drop_repeats(GArray *numbers)
{
    g_array_sort(numbers, compare_numbers);
    uint32_t *items = (uint32_t *)numbers->data, kept = 0;
    for (size_t i = 0; i < numbers->len; i++)
        if (kept == 0 || items[i] != items[kept - 1])
            items[kept++] = items[i];
    g_array_set_size(numbers, kept);
}

/* Frees the unit. */
static void add_unit(struct unit *unit, bool is_dropped, struct names *names, GArray *functions)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct unit_survey survey = {unit, names, functions, functions->len, numbers};
    for (size_t i = 0; i < unit->scopes->len; i++)
        add_function(&survey, &g_array_index(unit->scopes, struct scope, i));
    if (is_dropped && functions->len > survey.first)
        qsort(&g_array_index(functions, struct built_function, survey.first), functions->len - survey.first,
              sizeof(struct built_function), compare_positions);
    for (size_t i = 0; i < unit->rows->len; i++) {
        const struct line_row *row = &g_array_index(unit->rows, struct line_row, i);
        if (!row->file || !row->line || (unit->marks_statements && !row->is_statement))
            continue;
        struct built_function *owner =
            is_dropped ? owner_by_position(&survey, row) : owner_by_address(&survey, row);
        if (owner)
            g_array_append_val(owner->lines, row->line);
    }
    for (size_t i = survey.first; i < functions->len; i++)
        drop_repeats(g_array_index(functions, struct built_function, i).lines);
    unit_free(unit);
}

static bool is_wanted_unit(Dwarf_Die *root, struct names *names, built_unit_test *is_wanted)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
    const char *name = dwarf_diename(root);
    return !name || is_wanted(names_path(names, folder, name));
}

/* Looks at the bytes of the unit's line table, which is far quicker than reading it. */
static bool has_dropped_code(Dwarf_Die *root, struct span lines)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    uint32_t size;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) != 0 ||
        lines.size < sizeof size || offset > lines.size - sizeof size)
        return false;
    memcpy(&size, lines.bytes + offset, sizeof size);
    return line_section_has_dropped(lines.bytes + offset, MIN(size + sizeof size, lines.size - offset));
}

/* With `lines`, only what was dropped. Returns whether there is any unit. */
static bool read_units(Dwarf *dwarf, const struct span *lines, struct names *names,
                       built_unit_test *is_wanted, GArray *functions)
{
    bool has_units = false;
    Dwarf_Die root, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        has_units = true;
        if ((lines && !has_dropped_code(&root, *lines)) || !is_wanted_unit(&root, names, is_wanted))
            continue;
        bool is_split = type == DW_UT_skeleton &&
                        dwarf_cu_info(unit, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr;
        add_unit((lines ? unit_read_dropped : unit_read)(&root, is_split ? &split : NULL, names),
                 lines != NULL, names, functions);
    }
    return has_units;
}

void built_code_read_dropped(const struct debug_info *info, built_unit_test *is_wanted, GArray *functions)
{
    if (!line_section_has_dropped(info->image.lines.bytes, info->image.lines.size))
        return;
    struct dwarf_view main, supplement;
    dwarf_view_init(&main, &info->image);
    dwarf_view_init(&supplement, &info->supplement_image);
    if (main.dwarf && supplement.dwarf)
        dwarf_setalt(main.dwarf, supplement.dwarf);
    read_units(main.dwarf, &info->image.lines, info->names, is_wanted, functions);
    dwarf_view_deinit(&main);
    dwarf_view_deinit(&supplement);
}

struct file_survey {
    struct names *names;
    built_unit_test *is_wanted;
    GArray *functions;
    uint64_t undescribed_bytes;
};

static uint64_t code_size(Elf *elf)
{
    uint64_t size = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            header.sh_flags & SHF_EXECINSTR)
            size += header.sh_size;
    return size;
}

static int read_member(Dwfl_Module *member, void **user_data, const char *name, Dwarf_Addr start,
                       void *context)
{
    (void)user_data, (void)name, (void)start;
    struct file_survey *survey = context;
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_module_getdwarf(member, &bias);
    if (!dwarf || !read_units(dwarf, NULL, survey->names, survey->is_wanted, survey->functions))
        survey->undescribed_bytes += code_size(dwfl_module_getelf(member, &bias));
    return DWARF_CB_OK;
}

/* libdwfl's own search would ask a debuginfod server about every file. */
static int find_no_debug_file(Dwfl_Module *member, void **user_data, const char *name, Dwarf_Addr start,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)member, (void)user_data, (void)name, (void)start, (void)path, (void)link, (void)checksum,
        (void)found;
    return -1;
}

/* libdwfl gives an object's sections addresses, and relocates its DWARF to them. */
uint64_t built_code_read_file(const char *path, struct names *names, built_unit_test *is_wanted,
                              GArray *functions)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file,
                                             .section_address = dwfl_offline_section_address};
    struct file_survey survey = {names, is_wanted, functions, 0};
    Dwfl *session = dwfl_begin(&callbacks);
    dwfl_report_offline(session, "", path, -1);
    if (session && dwfl_report_end(session, NULL, NULL) == 0)
        dwfl_getmodules(session, read_member, &survey, 0);
    dwfl_end(session);
    return survey.undescribed_bytes;
}
