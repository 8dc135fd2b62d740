#include "decoder/analysis/unmeasured/reasons.h"

#include <string.h>

#include "recorder/format/coverage_records.h"

#define CURE_UNWIND_TABLES \
    "Build with -fasynchronous-unwind-tables; in assembly, add .cfi_startproc and .cfi_endproc."
#define CURE_REBUILD "To measure such code, build it with gcc's --coverage or -finstrument-functions."

#define CURE_TOO_LARGE \
    "Name it alone with --modules and lift any ulimit -v; else record only calls, or split it."

static const char *const cures[REFUSAL_COUNT] = {
    [REFUSAL_BREAKPOINT] = "If a debugger or a uprobe set the breakpoint, record without it.",
    [REFUSAL_NO_UNWIND_TABLE] = "Build with -fasynchronous-unwind-tables, and link with -Wl,--eh-frame-hdr.",
    [REFUSAL_NO_DECODER] = "Build libtrace with libZydis 4, and record with that library.",
    [REFUSAL_NO_MEMORY] = "Raise the limit on memory (ulimit -v), or name fewer modules with --modules.",
    [REFUSAL_NO_EXECUTABLE_MEMORY] = "Record without that ban, such as systemd's MemoryDenyWriteExecute.",
    [REFUSAL_ALREADY_RUNNING] = "Link it without -nostartfiles and -nostdlib, or add it to LD_PRELOAD.",
    [REFUSAL_RUNTIME] = "Leave it out of --modules; its time counts in its callers.",
    [REFUSAL_SEGMENT_IN_USE] = "Record calls without coverage.",
    [REFUSAL_SHADOW_STACK] = "Record with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK.",
    [REFUSAL_TOO_LARGE] = CURE_TOO_LARGE,
};

const char *reason_cure(const char *reason)
{
    if (strcmp(reason, REASON_NO_UNWIND_ENTRY) == 0)
        return CURE_UNWIND_TABLES;
    if (strcmp(reason, REASON_GO) == 0)
        return "Measure Go's functions with its own tools: -cover and pprof.";
    for (unsigned refusal = 0; refusal < REFUSAL_COUNT; refusal++)
        if (cures[refusal] && strcmp(reason, refusal_text(refusal)) == 0)
            return cures[refusal];
    return CURE_REBUILD;
}
