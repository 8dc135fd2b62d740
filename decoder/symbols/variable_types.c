#include "decoder/symbols/variable_types.h"

#include "decoder/base/number_map.h"
#include "decoder/symbols/die.h"

enum { MAX_SCOPE_DEPTH = 32 };

struct variable_types {
    struct dwarf_view main, supplement;
    GArray *variables;            /* Dwarf_Die */
    struct number_map numbers[2]; /* by address, from 1: the ordinary ones, and the thread-local */
};

static void add_variable(struct variable_types *types, Dwarf_Die *variable)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count == 0)
        return;
    Dwarf_Addr address = operations[0].number;
    bool is_thread_local = count == 2 && (operations[1].atom == DW_OP_form_tls_address ||
                                          operations[1].atom == DW_OP_GNU_push_tls_address);
    bool is_global = count == 1 && (operations[0].atom == DW_OP_addr ||
                                    (operations[0].atom == DW_OP_addrx &&
                                     dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
                                     dwarf_formaddr(&indexed, &address) == 0));
    if (is_global || is_thread_local)
        number_map_put(&types->numbers[is_thread_local], address,
                       g_array_append_val(types->variables, *variable)->len);
}

static void add_scope(struct variable_types *types, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            add_variable(types, &child);
        else if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram) && depth < MAX_SCOPE_DEPTH)
            add_scope(types, &child, depth + 1);
    }
}

struct variable_types *variable_types_new(const struct debug_info *info)
{
    struct variable_types *types = g_new0(struct variable_types, 1);
    types->variables = g_array_new(false, false, sizeof(Dwarf_Die));
    dwarf_view_init(&types->main, &info->image);
    dwarf_view_init(&types->supplement, &info->supplement_image);
    if (types->main.dwarf && types->supplement.dwarf)
        dwarf_setalt(types->main.dwarf, types->supplement.dwarf);
    Dwarf_Die root;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(types->main.dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;)
        if (type == DW_UT_compile)
            add_scope(types, &root, 0);
    return types;
}

void variable_types_free(struct variable_types *types)
{
    if (!types)
        return;
    number_map_deinit(&types->numbers[0]);
    number_map_deinit(&types->numbers[1]);
    g_array_unref(types->variables);
    dwarf_view_deinit(&types->main);
    dwarf_view_deinit(&types->supplement);
    g_free(types);
}

/* Moves to the last member or base class that starts at or before the offset. */
static bool move_to_member(Dwarf_Die *die, uint64_t *offset)
{
    Dwarf_Die member;
    Dwarf_Word start, best = 0;
    bool is_found = false;
    for (int end = dwarf_child(die, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Attribute attribute;
        if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) == 0 &&
            start <= *offset && start >= best) {
            best = start;
            *die = member;
            is_found = true;
        }
    }
    *offset -= best;
    return is_found;
}

void variable_types_append_members(const struct variable_types *types, uint64_t address, bool is_thread_local,
                                   uint64_t offset, GString *name)
{
    uint32_t number = number_map_get(&types->numbers[is_thread_local], address);
    if (!number)
        return;
    Dwarf_Die die = g_array_index(types->variables, Dwarf_Die, number - 1);
    const char *subscript = "";
    for (unsigned steps = 0; steps < DIE_MAX_STEPS && die_move_to_type(&die); steps++) {
        int tag = dwarf_tag(&die);
        Dwarf_Die element = die;
        if (tag == DW_TAG_array_type && die_move_to_type(&element)) {
            int size = dwarf_bytesize(&element);
            offset = size > 0 ? offset % (unsigned)size : offset;
            subscript = "[]";
            continue;
        }
        if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) || !move_to_member(&die, &offset))
            return;
        const char *member = dwarf_diename(&die);
        if (member && member[0] == '_')
            return;
        if (member) {
            g_string_append_printf(name, "%s.%s", subscript, member);
            subscript = "";
        }
    }
}
