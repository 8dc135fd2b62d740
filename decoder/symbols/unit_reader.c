#include "decoder/symbols/unit_reader.h"

#include <string.h>

#include "decoder/symbols/die.h"

enum { MAX_NESTING = 1000, DROPPED_TOP_BYTE = 0x40 };

struct unit_reader {
    struct unit *unit;
    struct names *names;
    Dwarf_Die *root;
    Dwarf_CU *functions_unit; /* its file numbers are those of the root's line table */
    uint64_t split_base;
    bool wants_code;    /* false once only containers are looked for */
    bool wants_dropped; /* and not the code that is there */
    const char *directory;
    GHashTable *paths;      /* by the address of libdw's name */
    GHashTable *containers; /* C++ only: the entry that each namespace, class or function is written in */
    GArray *origins;        /* Dwarf_Die: for each scope, the entry that names its function */
};

void line_section_move_dropped(uint8_t *bytes, size_t size)
{
    static const uint8_t set_address_zero[11] = {0, 1 + sizeof(uint64_t), DW_LNE_set_address};
    for (uint8_t *next = bytes, *end = bytes + size;
         (next = memmem(next, end - next, set_address_zero, sizeof set_address_zero));) {
        next += sizeof set_address_zero;
        next[-1] = DROPPED_TOP_BYTE;
    }
}

bool line_section_has_dropped(const uint8_t *bytes, size_t size)
{
    static const uint8_t moved[] = {0, 1 + sizeof(uint64_t), DW_LNE_set_address, [10] = DROPPED_TOP_BYTE};
    return size > 0 && memmem(bytes, size, moved, sizeof moved);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(die_attribute(die, name, &attribute));
}

static const char *own_string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* A split unit's sections go once it has been read. */
static const char *lasting(struct unit_reader *reader, const char *text)
{
    return reader->functions_unit == reader->root->cu ? text : names_intern(reader->names, text);
}

static uint32_t number_in(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) == 0 ? number : 0;
}

static const char *path_of(struct unit_reader *reader, const char *directory, const char *name);

/* gcc's link-time optimiser ignores -ffile-prefix-map, so its units have the whole path of a file that the
 * units with the declarations know by a relative one. */
static const char *own_spelling(struct unit_reader *reader, const char *relative)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(reader->root, &files, &count) != 0)
        return relative;
    g_autofree char *ending = g_strconcat("/", relative, NULL);
    const char *best = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *own = path_of(reader, NULL, dwarf_filesrc(files, i, NULL, NULL));
        if (own == relative)
            return own;
        if (own && own[0] == '/' && g_str_has_suffix(own, ending) && (!best || strlen(own) < strlen(best)))
            best = own;
    }
    return best ? best : relative;
}

/* `directory` is NULL for a file of this unit's own line table. */
static const char *path_of(struct unit_reader *reader, const char *directory, const char *name)
{
    if (!name || strcmp(name, "???") == 0)
        return NULL;
    const char *path = g_hash_table_lookup(reader->paths, name);
    if (!path) {
        path = names_path(reader->names, directory ? directory : reader->directory, name);
        if (directory && path[0] != '/')
            path = own_spelling(reader, path);
        g_hash_table_insert(reader->paths, (void *)name, (void *)path);
    }
    return path;
}

/* After link-time optimisation or dwz, the attribute may count the files of another unit. */
static const char *file_in(struct unit_reader *reader, Dwarf_Attribute *attribute)
{
    if (!attribute)
        return NULL;
    Dwarf_Die root = *reader->root;
    const char *directory = NULL;
    if (attribute->cu != reader->functions_unit) {
        if (!dwarf_cu_die(attribute->cu, &root, NULL, NULL, NULL, NULL, NULL, NULL))
            return NULL;
        directory = own_string_of(&root, DW_AT_comp_dir);
    }
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(&root, &files, &count) != 0)
        return NULL;
    return path_of(reader, directory, dwarf_filesrc(files, number_in(attribute), NULL, NULL));
}

static void read_rows(struct unit_reader *reader)
{
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(reader->root, &lines, &count) != 0)
        return;
    const char *last_name = NULL, *last_path = NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0;
        int number = 0, column = 0;
        bool is_statement = false, is_end = false;
        dwarf_lineaddr(line, &address);
        if (address_is_dropped(address) != reader->wants_dropped)
            continue;
        dwarf_lineno(line, &number);
        dwarf_linecol(line, &column);
        dwarf_linebeginstatement(line, &is_statement);
        dwarf_lineendsequence(line, &is_end);
        const char *name = dwarf_linesrc(line, NULL, NULL);
        if (name != last_name)
            last_path = path_of(reader, NULL, last_name = name);
        struct line_row row = {address, is_end ? NULL : last_path, number, column, is_statement};
        g_array_append_val(reader->unit->rows, row);
    }
}

/* Returns the address of the code's entry, or 0 if the entry has no code. */
static uint64_t add_ranges(struct unit_reader *reader, Dwarf_Die *die, uint32_t depth)
{
    bool is_list = dwarf_hasattr(die, DW_AT_ranges);
    Dwarf_Addr base = 0, start, end, first = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        uint64_t shift = is_list && base == 0 ? reader->split_base : 0;
        if (address_is_dropped(start + shift))
            continue;
        ranges_add(reader->unit->scope_ranges,
                   (struct range){start + shift, end + shift, reader->unit->scopes->len, depth});
        if (!first)
            first = start + shift;
    }
    Dwarf_Attribute attribute;
    Dwarf_Addr entry;
    return first && dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &entry) == 0 ? entry : first;
}

/* 1 for a dropped function and for what is inlined in one, or else 0. */
static uint64_t dropped_entry(Dwarf_Die *die, uint32_t parent)
{
    Dwarf_Addr base, start, end;
    return parent != NO_INDEX || (dwarf_ranges(die, 0, &base, &start, &end) > 0 && address_is_dropped(start));
}

static uint32_t add_scope(struct unit_reader *reader, Dwarf_Die *die, uint32_t parent, uint32_t depth)
{
    struct scope scope = {.parent = parent};
    if (reader->wants_code)
        scope.entry = reader->wants_dropped ? dropped_entry(die, parent) : add_ranges(reader, die, depth);
    if (!scope.entry)
        return NO_INDEX;
    Dwarf_Attribute attribute;
    if (parent != NO_INDEX) {
        scope.call_file = file_in(reader, dwarf_attr(die, DW_AT_call_file, &attribute));
        scope.call_line = number_in(dwarf_attr(die, DW_AT_call_line, &attribute));
        scope.call_column = number_in(dwarf_attr(die, DW_AT_call_column, &attribute));
    } else if (dwarf_hasattr(die, DW_AT_call_all_calls) || dwarf_hasattr(die, DW_AT_GNU_all_call_sites)) {
        reader->unit->is_optimised = true;
    }
    Dwarf_Die origin = *die;
    for (unsigned steps = 0; steps < DIE_MAX_STEPS && die_follow(&origin, DW_AT_abstract_origin);)
        steps++;
    g_array_append_val(reader->origins, origin);
    g_array_append_val(reader->unit->scopes, scope);
    return reader->unit->scopes->len - 1;
}

static void add_label(struct unit_reader *reader, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    struct source_label label = {.file = file_in(reader, die_attribute(die, DW_AT_decl_file, &attribute))};
    label.line = number_in(die_attribute(die, DW_AT_decl_line, &attribute));
    g_array_append_val(reader->unit->labels, label);
}

static bool is_container(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

static void read_scopes(struct unit_reader *reader, Dwarf_Die *parent, void *container, uint32_t scope,
                        uint32_t depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (is_container(tag)) {
            bool is_function = tag == DW_TAG_subprogram;
            if (reader->containers && container && !(is_function && dwarf_hasattr(&die, DW_AT_linkage_name)))
                g_hash_table_insert(reader->containers, die.addr, container);
            if (is_function && !dwarf_hasattr(&die, DW_AT_declaration))
                read_scopes(reader, &die, die.addr, add_scope(reader, &die, NO_INDEX, depth), depth + 1);
            else if (!is_function)
                read_scopes(reader, &die, die.addr, NO_INDEX, depth + 1);
        } else if (tag == DW_TAG_inlined_subroutine && scope != NO_INDEX) {
            uint32_t inlined = add_scope(reader, &die, scope, depth);
            read_scopes(reader, &die, container, inlined == NO_INDEX ? scope : inlined, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
            read_scopes(reader, &die, container, scope, depth + 1);
        } else if (tag == DW_TAG_label && scope != NO_INDEX) {
            add_label(reader, &die);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const char *linkage_name_of(Dwarf_Die *die)
{
    const char *name = string_of(die, DW_AT_linkage_name);
    return name ? name : string_of(die, DW_AT_MIPS_linkage_name);
}

/* Link-time optimisation and dwz leave a function's declaration in another unit. */
static void index_other_unit(struct unit_reader *reader, Dwarf_CU *unit)
{
    Dwarf_Die root;
    if (unit == reader->functions_unit || !g_hash_table_insert(reader->containers, unit, NULL) ||
        !dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    reader->wants_code = false;
    read_scopes(reader, &root, NULL, NO_INDEX, 0);
}

static bool move_to_container(struct unit_reader *reader, Dwarf_Die *die)
{
    die_follow(die, DW_AT_abstract_origin);
    die_follow(die, DW_AT_specification);
    index_other_unit(reader, die->cu);
    void *container = g_hash_table_lookup(reader->containers, die->addr);
    return container && dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), container, die);
}

/* gcc gives no mangled name to what is local to a file, such as a lambda. */
static const char *qualified_name(struct unit_reader *reader, Dwarf_Die die, const char *own_name)
{
    GString *name = g_string_new(own_name);
    for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
        if (!move_to_container(reader, &die))
            break;
        const char *mangled = dwarf_tag(&die) == DW_TAG_subprogram ? linkage_name_of(&die) : NULL;
        const char *part =
            mangled ? names_demangle(reader->names, lasting(reader, mangled)) : string_of(&die, DW_AT_name);
        if (!part && dwarf_tag(&die) == DW_TAG_namespace)
            part = "(anonymous namespace)";
        else if (!part)
            part = g_str_has_prefix(name->str, "operator()") ? "{lambda}" : "{unnamed type}";
        g_string_prepend(g_string_prepend(name, "::"), part);
        if (mangled)
            break;
    }
    return names_take(reader->names, g_string_free(name, FALSE));
}

static void read_position(struct unit_reader *reader, Dwarf_Die *die, struct source_function *function)
{
    Dwarf_Attribute attribute;
    function->file = file_in(reader, die_attribute(die, DW_AT_decl_file, &attribute));
    function->line = number_in(die_attribute(die, DW_AT_decl_line, &attribute));
}

static struct source_function *read_function(struct unit_reader *reader, Dwarf_Die *die)
{
    struct source_function *function = g_new(struct source_function, 1);
    const char *mangled = linkage_name_of(die), *name = string_of(die, DW_AT_name);
    if (mangled && (name_is_mangled(mangled) || !name))
        function->name = lasting(reader, mangled);
    else
        function->name =
            name && reader->containers ? qualified_name(reader, *die, name) : lasting(reader, name);
    read_position(reader, die, function);
    /* gcc says where a lambda is only on its class. */
    Dwarf_Die class = *die;
    if (!function->line && reader->containers && move_to_container(reader, &class))
        read_position(reader, &class, function);
    Dwarf_Attribute attribute;
    uint32_t inlining = number_in(dwarf_attr(die, DW_AT_inline, &attribute));
    function->is_inlined = inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined;
    function->signature = signature_read(die);
    return function;
}

static void read_functions(struct unit_reader *reader)
{
    struct unit *unit = reader->unit;
    for (size_t i = 0; i < unit->scopes->len; i++) {
        Dwarf_Die *origin = &g_array_index(reader->origins, Dwarf_Die, i);
        struct source_function *function = g_hash_table_lookup(unit->functions, origin->addr);
        if (!function) {
            function = read_function(reader, origin);
            g_hash_table_insert(unit->functions, origin->addr, function);
        }
        g_array_index(unit->scopes, struct scope, i).function = function;
    }
}

/* rustc does not say whether it optimised. Only then does it inline a value's drop code into the author's. */
static bool has_inlined_drop(const struct unit *unit)
{
    for (size_t i = 0; i < unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(unit->scopes, struct scope, i);
        if (scope->call_file && scope->function->name && strstr(scope->function->name, "4core3ptr") &&
            strstr(scope->function->name, "drop_in_place") && !strstr(scope->call_file, "/library/") &&
            !g_str_has_prefix(scope->call_file, "/rust/deps/"))
            return true;
    }
    return false;
}

/* gcc has rows that start no statement only when it optimises; it has the "all calls" flag always. */
static void judge_compiler(struct unit *unit, const char *producer)
{
    unit->is_gcc = !producer || g_str_has_prefix(producer, "GNU ");
    if (!unit->is_gcc) {
        unit->is_optimised |= strstr(producer, "rustc") && has_inlined_drop(unit);
        return;
    }
    for (size_t i = 0; i < unit->rows->len && !unit->marks_statements; i++) {
        const struct line_row *row = &g_array_index(unit->rows, struct line_row, i);
        unit->marks_statements = row->file && !row->is_statement;
    }
    bool has_flags = producer && strstr(producer, " -");
    const char *level = has_flags ? g_strrstr(producer, " -O") : NULL;
    unit->is_optimised = has_flags ? level && level[3] != '0' : unit->marks_statements;
    unit->marks_statements &= unit->is_optimised;
}

static bool is_cxx(Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    uint32_t language = number_in(dwarf_attr(root, DW_AT_language, &attribute));
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static struct unit *read_unit(Dwarf_Die *root, Dwarf_Die *split_root, struct names *names, bool wants_dropped)
{
    struct unit *unit = g_new0(struct unit, 1);
    unit->rows = g_array_new(FALSE, FALSE, sizeof(struct line_row));
    unit->scopes = g_array_new(FALSE, FALSE, sizeof(struct scope));
    unit->labels = g_array_new(FALSE, FALSE, sizeof(struct source_label));
    unit->scope_ranges = ranges_new();
    unit->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    Dwarf_Die *functions_root = split_root ? split_root : root;
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) containers = is_cxx(functions_root) ? g_hash_table_new(NULL, NULL) : NULL;
    g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    struct unit_reader reader = {.unit = unit,
                                 .names = names,
                                 .root = root,
                                 .wants_code = true,
                                 .wants_dropped = wants_dropped,
                                 .functions_unit = functions_root->cu,
                                 .directory = own_string_of(root, DW_AT_comp_dir),
                                 .paths = paths,
                                 .containers = containers,
                                 .origins = origins};
    if (split_root)
        dwarf_lowpc(root, &reader.split_base);

    read_rows(&reader);
    read_scopes(&reader, functions_root, NULL, NO_INDEX, 0);
    read_functions(&reader);
    ranges_flatten(unit->scope_ranges);
    judge_compiler(unit, own_string_of(functions_root, DW_AT_producer));
    return unit;
}

struct unit *unit_read(Dwarf_Die *root, Dwarf_Die *split_root, struct names *names)
{
    return read_unit(root, split_root, names, false);
}

struct unit *unit_read_dropped(Dwarf_Die *root, Dwarf_Die *split_root, struct names *names)
{
    return read_unit(root, split_root, names, true);
}
