#include "decoder/symbols/signature.h"

#include <glib.h>

#include "decoder/symbols/die.h"

/* Steps to an entry's type, past typedefs and qualifiers. Returns its tag, or 0 for void. */
static int step_to_type(Dwarf_Die *die, bool *is_size)
{
    for (unsigned steps = 0; steps < DIE_MAX_STEPS; steps++) {
        Dwarf_Attribute attribute;
        if (!die_move_to(die, die_attribute(die, DW_AT_type, &attribute)))
            break;
        int tag = dwarf_tag(die);
        if (is_size && (tag == DW_TAG_typedef || tag == DW_TAG_base_type))
            *is_size |= g_strcmp0(dwarf_diename(die), tag == DW_TAG_typedef ? "size_t" : "usize") == 0;
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type)
            return tag;
    }
    return 0;
}

static enum frame_result read_result(Dwarf_Die die)
{
    int tag = step_to_type(&die, NULL);
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
        return RESULT_OBJECT;
    if (tag != DW_TAG_pointer_type)
        return RESULT_OTHER;
    int target = step_to_type(&die, NULL);
    bool is_raw = target == 0 || (target == DW_TAG_base_type && dwarf_bytesize(&die) == 1);
    return is_raw ? RESULT_RAW_POINTER : RESULT_POINTER;
}

static unsigned read_parameter(Dwarf_Die type)
{
    bool is_size = false;
    if (step_to_type(&type, &is_size) != DW_TAG_pointer_type)
        return is_size ? PARAMETER_SIZE : 0;
    switch (step_to_type(&type, NULL)) {
    case DW_TAG_base_type:
        return g_strcmp0(dwarf_diename(&type), "char") == 0 ? PARAMETER_TEXT : 0;
    case DW_TAG_pointer_type:
        return step_to_type(&type, NULL) != DW_TAG_base_type ? PARAMETER_OUTLET : 0;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return PARAMETER_OBJECT;
    default:
        return 0;
    }
}

struct signature signature_read(Dwarf_Die *function)
{
    struct signature signature = {.result = RESULT_UNKNOWN};
    Dwarf_Attribute attribute;
    /* Builds with line tables alone name their functions and say no more. */
    bool is_described = die_attribute(function, DW_AT_prototyped, &attribute);
    Dwarf_Die child;
    for (int status = dwarf_child(function, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
            signature.parameters |= read_parameter(child);
            is_described = true;
        }
    }
    if (die_attribute(function, DW_AT_type, &attribute))
        signature.result = read_result(*function);
    else if (is_described)
        signature.result = RESULT_OTHER;
    return signature;
}
