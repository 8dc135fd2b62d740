#include "recorder/stacks/unwind_rule.h"

#include "recorder/elf/cfi.h"

enum { WORD = 8, OFFSET_LIMIT = 1 << 16, ADDRESS_LIMIT = 1 << 8 };

static const struct unwind_rule other = {.kind = RULE_OTHER};

/* A leaf keeps its return address in the link register. Only a signal finds it at work, and the whole rules
 * then take that register from the signal's frame. */
static struct unwind_rule rule_of_row(const struct cfi_row *row)
{
    if (row->rules[DWARF_LINK_REGISTER] == CFI_UNDEFINED)
        return (struct unwind_rule){.kind = RULE_END};
    int64_t link = row->operands[DWARF_LINK_REGISTER], size = row->cfa_offset / WORD;
    bool has_record = row->rules[DWARF_FRAME_POINTER] == CFI_AT_OFFSET && link < 0 &&
                      link > INT64_MIN + WORD && row->operands[DWARF_FRAME_POINTER] == link - WORD;
    if (row->cfa_expression || row->rules[DWARF_STACK_POINTER] != CFI_SAME_VALUE ||
        (row->cfa_register != DWARF_STACK_POINTER && row->cfa_register != DWARF_FRAME_POINTER) ||
        row->cfa_offset % WORD || size <= 0 || size >= OFFSET_LIMIT ||
        row->rules[DWARF_LINK_REGISTER] != CFI_AT_OFFSET || link >= 0 || link % WORD ||
        (!has_record && row->rules[DWARF_FRAME_POINTER] != CFI_SAME_VALUE))
        return other;
    int64_t from_top = link / WORD, from_base = size + from_top;
    if (from_top < -ADDRESS_LIMIT && (from_base < 0 || from_base >= ADDRESS_LIMIT))
        return other;
    return (struct unwind_rule){.kind = row->cfa_register == DWARF_STACK_POINTER ? RULE_STACK_POINTER
                                                                                 : RULE_FRAME_POINTER,
                                .frame_pointer = has_record,
                                .address = (int32_t)(from_top < -ADDRESS_LIMIT ? from_base : from_top),
                                .offset = (uint32_t)size};
}

struct unwind_rule unwind_rule_find(const struct loaded_module *module, uintptr_t address)
{
    struct fde fde;
    struct cfi_row row;
    bool has_rules = eh_frame_find_fde(module, address, &fde);
    /* Older kernels give their trampoline rules, but those name only the frame record. */
    if ((!has_rules || fde.is_signal_frame) && frame_is_bare_signal_return(address + 1))
        return (struct unwind_rule){.kind = RULE_SIGNAL};
    if (!has_rules)
        return (struct unwind_rule){.kind = RULE_ABSENT};
    if (fde.is_signal_frame || fde.return_column != DWARF_LINK_REGISTER || !cfi_find_row(&fde, address, &row))
        return other;
    return rule_of_row(&row);
}
