/* Learns of modules as they come and go. dlopen is left alone: the loader looks at its caller for $ORIGIN and
 * RUNPATH. */
#include <dlfcn.h>

#include "preload/hook_allocation.h"
#include "preload/rewrite/rewrite.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

uintptr_t hook_loader_start, hook_loader_size;

void __gmon_start__(void);

/* Each module's _init calls this if it is defined, after relocation and before its constructors. */
EXPORT void __gmon_start__(void)
{
    if (recording_of(RECORDED_ANYTHING) >= RECORDING_PAUSED)
        modules_announce(true);
}

static bool knows_of_namespaces;

/* The version is raised with the first namespace. Auditors' come before the start, and are not the program's.
 */
static void overlook_auditors(void)
{
    knows_of_namespaces = _r_debug.r_version > 1;
}

static void look_for_namespaces(void)
{
    if (knows_of_namespaces || _r_debug.r_version <= 1 || !image_is_writable())
        return;
    knows_of_namespaces = true;
    problem_note(true, "libraries opened with dlmopen are not recorded: they have a C library of their own");
}

void hook_loader_freeing(const void *block)
{
    modules_note_loader_free(block);
    look_for_namespaces();
}

static void look_a_last_time(enum image_ending ending)
{
    (void)ending;
    look_for_namespaces();
}

/* Not at _exit, which may be called where the loader's lock cannot be had. */
__attribute__((destructor)) static void look_at_exit(void)
{
    rewrite_name_unseen();
}

EXPORT int dlclose(void *handle)
{
    rewrite_name_unseen();
    int result = NEXT(dlclose)(handle);
    modules_sweep();
    return result;
}

/* An executable built with -pg has a __gmon_start__ of its own. */
static void announce_first_modules(void)
{
    if (!image_status())
        return;
    modules_announce(false);
    if (hook_earlier_c_library())
        problem_note(
            true,
            "libtrace.so was loaded too late, after the C library, so it does not see the "
            "program's allocations or children. Start the program with LD_PRELOAD or `libtrace record`.");
}

static void find_loader(struct loaded_module *module)
{
    if (module->bias == _r_debug.r_ldbase && !module->is_executable) {
        hook_loader_start = module->start;
        hook_loader_size = module->end - module->start;
    }
}

const struct observer loader_observer = {.started = overlook_auditors,
                                         .loaded = announce_first_modules,
                                         .ending = look_a_last_time,
                                         .module_loaded = find_loader};
