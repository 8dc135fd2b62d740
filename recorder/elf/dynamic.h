/* What a loaded module's dynamic section says. An address is one in memory, and 0 where there is no entry. */
#ifndef RECORDER_ELF_DYNAMIC_H
#define RECORDER_ELF_DYNAMIC_H

#include "recorder/elf/module.h"

struct dynamic_table {
    uintptr_t address;
    size_t size;
};

struct dynamic_section {
    uintptr_t symbols, names, versions;
    uintptr_t gnu_hash, classic_hash;
    struct dynamic_table relocations, plt_relocations, packed_relocations;
    size_t relative_count; /* so many of `relocations` come first and name no symbol */
    bool has_init, has_text_relocations;
};

/* Calls nothing, so that it can serve before any function has been looked up. `entries` may be NULL. */
void dynamic_read(const Elf64_Dyn *entries, uintptr_t bias, struct dynamic_section *section);

static inline struct dynamic_section dynamic_of_module(const struct loaded_module *module)
{
    struct dynamic_section section;
    dynamic_read(module->dynamic, module->bias, &section);
    return section;
}

/* Calls `visit` with the ELF address of each word that a table of packed relocations (DT_RELR) names. */
void dynamic_visit_packed(const uint64_t *entries, size_t count,
                          void (*visit)(void *context, uint64_t offset), void *context);

#endif
