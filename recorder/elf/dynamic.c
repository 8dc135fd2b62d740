#include "recorder/elf/dynamic.h"

/* glibc 2.35 does not name them. */
#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

static void read_entry(const Elf64_Dyn *entry, uintptr_t bias, struct dynamic_section *section)
{
    /* The loader adds the bias to some entries, and to none of a read-only section such as the vDSO's. */
    uintptr_t value = entry->d_un.d_val, address = value && value < bias ? value + bias : value;
    switch (entry->d_tag) {
    case DT_SYMTAB:
        section->symbols = address;
        break;
    case DT_STRTAB:
        section->names = address;
        break;
    case DT_VERSYM:
        section->versions = address;
        break;
    case DT_GNU_HASH:
        section->gnu_hash = address;
        break;
    case DT_HASH:
        section->classic_hash = address;
        break;
    case DT_RELA:
        section->relocations.address = address;
        break;
    case DT_RELASZ:
        section->relocations.size = value;
        break;
    case DT_RELACOUNT:
        section->relative_count = value;
        break;
    case DT_JMPREL:
        section->plt_relocations.address = address;
        break;
    case DT_PLTRELSZ:
        section->plt_relocations.size = value;
        break;
    case DT_RELR:
        section->packed_relocations.address = address;
        break;
    case DT_RELRSZ:
        section->packed_relocations.size = value;
        break;
    case DT_INIT:
        section->has_init = value != 0;
        break;
    case DT_FLAGS:
        section->has_text_relocations = value & DF_TEXTREL;
        break;
    default:
        break;
    }
}

void dynamic_read(const Elf64_Dyn *entries, uintptr_t bias, struct dynamic_section *section)
{
    *section = (struct dynamic_section){0};
    for (const Elf64_Dyn *entry = entries; entry && entry->d_tag != DT_NULL; entry++)
        read_entry(entry, bias, section);
}

/* An even entry is an address; an odd one is a bitmap of the 63 words that follow. */
void dynamic_visit_packed(const uint64_t *entries, size_t count,
                          void (*visit)(void *context, uint64_t offset), void *context)
{
    uint64_t next = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i] % 2 == 0) {
            visit(context, entries[i]);
            next = entries[i] + sizeof next;
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++, next += sizeof next)
            if (entries[i] >> bit & 1)
                visit(context, next);
    }
}
