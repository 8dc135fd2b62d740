#include "preload/rewrite/aarch64/code_writer.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/rewrite/memory/code_memory.h"
#include "recorder/elf/reader.h"

static struct {
    uintptr_t page; /* 0 if none */
    int protection;
    uint32_t *first, *last; /* of the instructions that were changed */
} opened;

static bool asks_for_bti(const struct loaded_module *module, const Elf64_Phdr *segment)
{
    struct reader note = reader_at(module, module->bias + segment->p_vaddr);
    reader_fixed(&note, sizeof(uint32_t));
    uint64_t size = reader_fixed(&note, sizeof(uint32_t));
    reader_part(&note, sizeof(uint32_t) + sizeof "GNU");
    for (struct reader properties = reader_part(&note, size); reader_has_more(&properties);) {
        uint64_t type = reader_fixed(&properties, sizeof(uint32_t));
        size = round_up(reader_fixed(&properties, sizeof(uint32_t)), sizeof(uint64_t));
        struct reader value = reader_part(&properties, size);
        if (type == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
            return reader_byte(&value) & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
    }
    return false;
}

int code_protection_of(const struct loaded_module *module)
{
    for (unsigned i = 0; getauxval(AT_HWCAP2) & HWCAP2_BTI && i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_GNU_PROPERTY && asks_for_bti(module, &module->segments[i]))
            return PROT_READ | PROT_EXEC | PROT_BTI;
    return PROT_READ | PROT_EXEC;
}

bool code_writer_store(uint32_t *address, uint32_t instruction, int protection)
{
    uintptr_t page = os_page_of((uintptr_t)address);
    if (page != opened.page) {
        code_writer_close();
        opened.protection = protection;
        opened.first = opened.last = address;
        /* A child that is forked from here on closes it. */
        __atomic_store_n(&opened.page, page, __ATOMIC_RELEASE);
        if (os_call(SYS_mprotect, page, os_page_size(), protection | PROT_WRITE) != 0) {
            opened.page = 0;
            return false;
        }
    }
    opened.first = address < opened.first ? address : opened.first;
    opened.last = address > opened.last ? address : opened.last;
    __atomic_store_n(address, instruction, __ATOMIC_RELEASE);
    return true;
}

void code_writer_close(void)
{
    if (!opened.page)
        return;
    __builtin___clear_cache((char *)opened.first, (char *)(opened.last + 1));
    os_call(SYS_mprotect, opened.page, os_page_size(), opened.protection);
    opened.page = 0;
}

bool code_writer_is_allowed(uintptr_t address, int protection)
{
    return os_allows(SYS_mprotect, os_page_of(address), os_page_size(), protection | PROT_WRITE) &&
           os_allows(SYS_mprotect, os_page_of(address), os_page_size(), protection);
}

bool code_writer_seal(uint32_t *code, size_t size)
{
    __builtin___clear_cache((char *)code, (char *)code + size);
    return code_memory_seal(code, size);
}
