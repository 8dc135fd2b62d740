#include "decoder/cli/record_warnings.h"

#include <string.h>

#include "cpu.h"
#include "decoder/base/terminal.h"
#include "decoder/symbols/elf_file.h"
#include "recorder/format/kinds.h"

/* False for a script. */
static bool lacks_instrumentation(const char *program)
{
    static const char hook[] = "__cyg_profile_func_enter";
    struct elf_file *file = elf_file_open(program);
    if (!file)
        return false;
    struct span names = elf_file_section(file, ".dynstr");
    bool lacks = names.size > 0 && !memmem(names.bytes, names.size, hook, sizeof hook);
    elf_file_close(file);
    return lacks;
}

void record_warn(const struct settings *settings, const char *program)
{
    if (CPU_HAS_COPIES)
        return;
    if (settings->recorded & RECORDED_CALLS && program && lacks_instrumentation(program))
        terminal_complain(SETTING_CALLS_NEED_REBUILD, program);
    if (settings->recorded & RECORDED_HITS)
        terminal_complain(SETTING_HITS_UNPROMISED);
}
