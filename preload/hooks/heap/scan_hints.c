/* Tells scans for leaks what a module's symbols give away. */
#include <string.h>

#include "preload/sanitizer/runtime.h"
#include "recorder/elf/dynamic.h"
#include "recorder/leaks/anchor.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"

/* A program that asks for a block's real size may keep pointers past the size that it asked for. */
static bool tells_real_size(const char *name)
{
    static const char names[][20] = {"malloc_usable_size", "nallocx",        "sallocx",   "mi_usable_size",
                                     "mi_good_size",       "tc_malloc_size", "tc_nallocx"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (name[0] == names[i][0] && strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* The second word of either hash table is a number of symbols that includes all the imports. */
static bool uses_slack(const struct loaded_module *module)
{
    struct dynamic_section dynamic = dynamic_of_module(module);
    const uint32_t *table = (const uint32_t *)(dynamic.gnu_hash ? dynamic.gnu_hash : dynamic.classic_hash);
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic.symbols;
    for (uint32_t i = 1; table && symbols && dynamic.names && i < table[1]; i++)
        if (tells_real_size((const char *)dynamic.names + symbols[i].st_name))
            return true;
    return false;
}

static void note_module(struct loaded_module *module)
{
    if (!(image_settings.recorded & RECORDED_HEAP))
        return;
    if (sanitizer_runtime_in(module).allocator)
        anchor_add_flag(SCAN_HAS_SANITIZER);
    else if (anchor_role_of(module) == ROLE_ORDINARY && uses_slack(module))
        anchor_add_flag(SCAN_USES_SLACK);
}

const struct observer scan_hints_observer = {.module_loaded = note_module};
