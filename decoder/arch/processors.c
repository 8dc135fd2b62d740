#include "decoder/arch/processors.h"

#include <glib.h>

#include "decoder/arch/aarch64/aarch64.h"
#include "decoder/arch/x86_64/x86_64.h"

static const struct processor *const processors[] = {&x86_64_processor, &aarch64_processor};

const struct processor *processor_find(unsigned elf_machine)
{
    for (size_t index = 0; index < G_N_ELEMENTS(processors); index++) {
        if (processors[index]->elf_machine == elf_machine)
            return processors[index];
    }
    return NULL;
}

const struct processor *processor_named(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(processors); index++) {
        if (g_strcmp0(processors[index]->name, name) == 0)
            return processors[index];
    }
    return NULL;
}
