#include "recorder/elf/reader.h"

#include <dwarf.h>

enum { ENCODING_FORMAT = 0x0f, ENCODING_BASE = 0x70 };

struct reader reader_at(const struct loaded_module *module, uintptr_t address)
{
    const Elf64_Phdr *segment = module_segment_of(module, address, 1);
    /* Where the program headers are not mapped, the loader's extent is all that is known. */
    bool is_inside =
        module->segment_count ? segment != NULL : address >= module->start && address < module->end;
    if (!is_inside)
        return (struct reader){.failed = true};
    uintptr_t end = segment ? module->bias + segment->p_vaddr + segment->p_memsz : module->end;
    return (struct reader){.next = (const uint8_t *)address, .end = (const uint8_t *)end};
}

uint64_t reader_number(struct reader *reader, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return reader_fixed(reader, 8);
    case DW_EH_PE_udata4:
        return reader_fixed(reader, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)reader_fixed(reader, 4);
    case DW_EH_PE_udata2:
        return reader_fixed(reader, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)reader_fixed(reader, 2);
    case DW_EH_PE_uleb128:
        return reader_uleb128(reader);
    case DW_EH_PE_sleb128:
        return (uint64_t)reader_sleb128(reader);
    default:
        return reader_fail(reader);
    }
}

uintptr_t reader_address(struct reader *reader, uint8_t encoding)
{
    uintptr_t here = (uintptr_t)reader->next, value = reader_number(reader, encoding);
    if ((encoding & ENCODING_BASE) > DW_EH_PE_pcrel)
        return reader_fail(reader);
    return value && (encoding & DW_EH_PE_pcrel) ? here + value : value;
}
