#include "decoder/symbols/value_types.h"

#include "decoder/symbols/die.h"

enum { MAX_DEPTH = 24, MAX_ENTRIES = 4096, MAX_SIZE = 1 << 24, WORD_SIZE = 8 };

struct type_reader {
    struct names *names;
    unsigned depth, entries; /* damaged types may contain themselves */
};

static struct value_type read_type(struct type_reader *reader, Dwarf_Die die);

static bool is_over_aligned(Dwarf_Die *die)
{
    return die_number(die, DW_AT_alignment) > WORD_SIZE;
}

static enum value_kind base_kind(Dwarf_Die *die, uint64_t size)
{
    const char *name = dwarf_diename(die);
    if (size == 0 || size > 2 * (uint64_t)WORD_SIZE || (size & (size - 1)) != 0)
        return VALUE_UNKNOWN;
    switch (die_number(die, DW_AT_encoding)) {
    case DW_ATE_signed_char:
        return g_strcmp0(name, "char") == 0 ? VALUE_CHARACTER : VALUE_SIGNED;
    case DW_ATE_signed:
        return VALUE_SIGNED;
    case DW_ATE_unsigned_char:
    case DW_ATE_unsigned:
    case DW_ATE_UTF:
        return VALUE_UNSIGNED;
    case DW_ATE_boolean:
        return VALUE_BOOL;
    case DW_ATE_float:
        return size == sizeof(float) || size == sizeof(double) || g_strcmp0(name, "long double") == 0
                   ? VALUE_FLOAT
                   : VALUE_UNKNOWN;
    default:
        return VALUE_UNKNOWN;
    }
}

static bool points_to_characters(Dwarf_Die die)
{
    if (!die_move_to_type(&die))
        return false;
    uint64_t encoding = die_number(&die, DW_AT_encoding);
    return encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
}

static void read_enumeration(struct type_reader *reader, Dwarf_Die *die, struct value_type *type)
{
    Dwarf_Die base = *die, child;
    if (type->size == 0 || type->size > WORD_SIZE)
        return;
    type->kind = die_move_to_type(&base) && base_kind(&base, type->size) == VALUE_UNSIGNED ? VALUE_UNSIGNED
                                                                                           : VALUE_SIGNED;
    type->enumerators = g_array_new(false, false, sizeof(struct enumerator));
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        struct enumerator enumerator = {names_intern(reader->names, dwarf_diename(&child)),
                                        die_number(&child, DW_AT_const_value)};
        if (dwarf_tag(&child) == DW_TAG_enumerator && enumerator.name)
            g_array_append_val(type->enumerators, enumerator);
    }
}

/* How many parameters a constructor has whose first is a reference to its own class; else 0. */
static unsigned copying_parameters(Dwarf_Die *function, const char *class)
{
    const char *name = dwarf_diename(function);
    size_t length = strcspn(class, "<");
    if (!name || strncmp(name, class, length) != 0 || name[length] != '\0')
        return 0;
    unsigned count = 0;
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter || dwarf_hasattr(&child, DW_AT_artificial))
            continue;
        Dwarf_Die type = child;
        if (count++ == 0 && !(die_move_to_type(&type) && dwarf_tag(&type) != DW_TAG_pointer_type &&
                              die_move_to_type(&type) && g_strcmp0(dwarf_diename(&type), class) == 0))
            return 0;
    }
    return count;
}

/* gcc does not say how a class is passed. It goes by address if copying or destroying it runs code of the
 * author's. Whether it does so for a deleted constructor, or one with defaults, cannot be seen. */
static enum value_kind kind_by_method(Dwarf_Die *method, const char *class)
{
    const char *name = dwarf_diename(method);
    unsigned copying = class ? copying_parameters(method, class) : 0;
    if (die_number(method, DW_AT_virtuality))
        return VALUE_INDIRECT;
    if ((!copying && !(name && name[0] == '~')) || dwarf_hasattr(method, DW_AT_artificial) ||
        die_number(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
        return VALUE_STRUCTURE;
    return copying > 1 || dwarf_hasattr(method, DW_AT_deleted) ? VALUE_UNKNOWN : VALUE_INDIRECT;
}

static enum value_kind add_member(struct type_reader *reader, Dwarf_Die *die, struct value_type *type)
{
    if (die_number(die, DW_AT_virtuality))
        return VALUE_INDIRECT;
    struct value_member member = {
        .name = names_intern(reader->names, dwarf_diename(die)),
        .bit_offset =
            8 * die_number(die, DW_AT_data_member_location) + die_number(die, DW_AT_data_bit_offset),
        .bit_count = (unsigned)die_number(die, DW_AT_bit_size),
        .type = read_type(reader, *die),
    };
    /* Before DWARF 4, and in clang since, it counts down from the top bit of the storage unit. */
    if (dwarf_hasattr(die, DW_AT_bit_offset))
        member.bit_offset += 8 * member.type.size - die_number(die, DW_AT_bit_offset) - member.bit_count;
    g_array_append_val(type->members, member);
    if (member.type.kind == VALUE_INDIRECT)
        return VALUE_INDIRECT;
    uint64_t bits = member.bit_count ?: 8 * member.type.size;
    bool fits = member.bit_count <= 64 && member.bit_offset <= 8 * type->size &&
                bits <= 8 * type->size - member.bit_offset;
    return member.type.kind == VALUE_UNKNOWN || is_over_aligned(die) || !fits ? VALUE_UNKNOWN
                                                                              : VALUE_STRUCTURE;
}

static enum value_kind read_members(struct type_reader *reader, Dwarf_Die *die, struct value_type *type)
{
    uint64_t convention = die_number(die, DW_AT_calling_convention);
    bool is_known = !dwarf_hasattr(die, DW_AT_declaration) && !is_over_aligned(die);
    if (convention == DW_CC_pass_by_reference)
        return VALUE_INDIRECT;
    type->members = g_array_new(false, false, sizeof(struct value_member));
    Dwarf_Die child;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        enum value_kind kind = tag == DW_TAG_variant_part ? VALUE_UNKNOWN : VALUE_STRUCTURE;
        if (tag == DW_TAG_inheritance || (tag == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration)))
            kind = add_member(reader, &child, type);
        else if (tag == DW_TAG_subprogram && !convention)
            kind = kind_by_method(&child, dwarf_diename(die));
        if (kind == VALUE_INDIRECT)
            return convention ? VALUE_UNKNOWN : VALUE_INDIRECT;
        is_known &= kind != VALUE_UNKNOWN;
    }
    return !is_known ? VALUE_UNKNOWN : dwarf_tag(die) == DW_TAG_union_type ? VALUE_UNION : VALUE_STRUCTURE;
}

static enum value_kind read_array(struct type_reader *reader, Dwarf_Die *die, struct value_type *type)
{
    if (dwarf_hasattr(die, DW_AT_GNU_vector) || dwarf_aggregate_size(die, &type->size) != 0)
        return VALUE_UNKNOWN;
    struct value_member element = {.type = read_type(reader, *die)};
    type->members = g_array_append_val(g_array_new(false, false, sizeof element), element);
    enum value_kind kind = type->size && element.type.size > type->size ? VALUE_UNKNOWN : element.type.kind;
    return kind == VALUE_UNKNOWN || kind == VALUE_INDIRECT ? kind : VALUE_ARRAY;
}

static struct value_type read_type(struct type_reader *reader, Dwarf_Die die)
{
    struct value_type type = {.kind = VALUE_UNKNOWN};
    if (reader->depth >= MAX_DEPTH || reader->entries++ >= MAX_ENTRIES || !die_move_to_type(&die))
        return type;
    reader->depth++;
    int tag = dwarf_tag(&die);
    type.size = die_number(&die, DW_AT_byte_size);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        type.kind = tag == DW_TAG_pointer_type && points_to_characters(die) ? VALUE_STRING : VALUE_POINTER;
        type.size = WORD_SIZE;
    } else if (tag == DW_TAG_base_type) {
        type.kind = base_kind(&die, type.size);
    } else if (tag == DW_TAG_enumeration_type) {
        read_enumeration(reader, &die, &type);
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type) {
        type.kind = read_members(reader, &die, &type);
    } else if (tag == DW_TAG_array_type) {
        type.kind = read_array(reader, &die, &type);
    }
    reader->depth--;
    if (type.kind == VALUE_UNKNOWN || type.kind == VALUE_INDIRECT || type.size > MAX_SIZE) {
        value_type_deinit(&type);
        type = (struct value_type){.kind = type.kind == VALUE_INDIRECT ? VALUE_INDIRECT : VALUE_UNKNOWN};
    }
    return type;
}

struct value_type value_type_read(const Dwarf_Die *owner, struct names *names)
{
    Dwarf_Attribute attribute;
    if (!die_attribute(owner, DW_AT_type, &attribute))
        return (struct value_type){.kind = VALUE_VOID};
    return read_type(&(struct type_reader){.names = names}, *owner);
}

void value_type_deinit(struct value_type *type)
{
    for (size_t index = 0; type->members && index < type->members->len; index++)
        value_type_deinit(&g_array_index(type->members, struct value_member, index).type);
    g_clear_pointer(&type->members, g_array_unref);
    g_clear_pointer(&type->enumerators, g_array_unref);
}
