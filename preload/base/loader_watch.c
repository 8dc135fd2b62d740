/* Learns what the loader does from the blocks that it frees: it has no hook for an unload that dlclose did
 * not ask for, nor for a new namespace. */
#include "preload/base/allocation_hook.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/problems.h"

uintptr_t hook_loader_start, hook_loader_size;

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

/* An executable built with -pg has a __gmon_start__ of its own. */
static void announce_first_modules(void)
{
    if (!image_status() || image_library_is_late)
        return;
    modules_announce(false);
    if (lookup_earlier_c_library())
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
