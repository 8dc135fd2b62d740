#include "recorder/elf/module.h"

#include <string.h>

const Elf64_Phdr *module_segment_of(const struct loaded_module *module, uintptr_t address, size_t size)
{
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t offset = address - module->bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R && offset < segment->p_memsz &&
            size <= segment->p_memsz - offset)
            return segment;
    }
    return NULL;
}

uint16_t module_section_count(const struct loaded_module *module)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)module->start;
    bool is_loaded = module_segment_of(module, module->start, sizeof *header);
    return is_loaded && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 ? header->e_shnum : 0;
}

bool module_has_code_at(const struct loaded_module *module, uintptr_t address)
{
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            address - (module->bias + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return module->segment_count == 0;
}
