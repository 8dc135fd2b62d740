/* References between DWARF entries. libdw's own look for dwz's standard form, DW_FORM_ref_sup4, in the wrong
 * file in the versions that distributions have. */
#ifndef DECODER_SYMBOLS_DIE_H
#define DECODER_SYMBOLS_DIE_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdint.h>
#include <string.h>

enum { DIE_MAX_STEPS = 16 };

/* The value of DW_FORM_ref_sup4 is an offset in the supplement's .debug_info. */
static inline bool die_in_supplement(Dwarf_Attribute *reference, Dwarf_Die *result)
{
    Dwarf *supplement = dwarf_getalt(dwarf_cu_getdwarf(reference->cu));
    if (!supplement)
        return false;
    uint32_t offset;
    memcpy(&offset, reference->valp, sizeof offset);
    return dwarf_offdie(supplement, offset, result);
}

/* Moves `die` to what the attribute, which may be NULL, refers to. */
static inline bool die_move_to(Dwarf_Die *die, Dwarf_Attribute *reference)
{
    Dwarf_Die target;
    if (dwarf_hasform(reference, DW_FORM_ref_sup4) ? !die_in_supplement(reference, &target)
                                                   : !dwarf_formref_die(reference, &target))
        return false;
    *die = target;
    return true;
}

static inline bool die_follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return die_move_to(die, dwarf_attr(die, name, &attribute));
}

/* An attribute of the entry, or of those that it completes; NULL if none has it. */
static inline Dwarf_Attribute *die_attribute(const Dwarf_Die *start, unsigned name, Dwarf_Attribute *result)
{
    Dwarf_Die die = *start;
    for (unsigned steps = 0; steps < DIE_MAX_STEPS; steps++) {
        if (dwarf_attr(&die, name, result))
            return result;
        if (!die_follow(&die, DW_AT_abstract_origin) && !die_follow(&die, DW_AT_specification))
            break;
    }
    return NULL;
}

/* Moves to the entry's type, without typedefs and qualifiers. */
static inline bool die_move_to_type(Dwarf_Die *die)
{
    for (unsigned steps = 0; steps < DIE_MAX_STEPS; steps++) {
        Dwarf_Attribute attribute;
        if (!die_move_to(die, die_attribute(die, DW_AT_type, &attribute)))
            return false;
        int tag = dwarf_tag(die);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_atomic_type && tag != DW_TAG_restrict_type)
            return true;
    }
    return false;
}

/* 0 if it has no such attribute. */
static inline uint64_t die_number(const Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(die_attribute(die, name, &attribute), &number) == 0 ? number : 0;
}

#endif
