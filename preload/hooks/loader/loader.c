/* Learns of modules as they come and go. dlopen is left alone: the loader looks at its caller for $ORIGIN and
 * RUNPATH. */
#include <dlfcn.h>

#include "preload/hooks/table/hook.h"
#include "preload/rewrite/rewriter.h"
#include "recorder/modules/modules.h"
#include "recorder/state/recording.h"

void __gmon_start__(void);

/* Each module's _init calls this if it is defined, after relocation and before its constructors. */
EXPORT void __gmon_start__(void)
{
    if (recording_of(RECORDED_ANYTHING) >= RECORDING_PAUSED)
        modules_announce(true);
}

/* Not at _exit, which may be called where the loader's lock cannot be had. */
__attribute__((destructor)) static void look_at_exit(void)
{
    rewriter_before_unload();
}

EXPORT int dlclose(void *handle)
{
    rewriter_before_unload();
    int result = NEXT(dlclose)(handle);
    modules_sweep();
    return result;
}
