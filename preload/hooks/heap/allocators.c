/* Looks in each module for ways into an allocator that pass no exported hook, and has them diverted. */
#include "preload/hooks/heap/allocator_signs.h"
#include "preload/hooks/heap/private_allocator.h"
#include "preload/hooks/heap/shared_allocator.h"
#include "recorder/heap/live_table.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

static bool exports_allocator(const struct loaded_module *module)
{
    struct allocator_prefixes prefixes = allocator_prefixes_of(module);
    return allocator_has_standard_name(module) || module_defines(module, "mallocx") ||
           module_defines(module, "je_malloc") || prefixes.is_mimalloc || prefixes.is_tcmalloc;
}

static void note_own_heap(const struct loaded_module *module)
{
    if (module_defines(module, "_cgo_topofstack"))
        problem_note(false,
                     "%s is written in Go, whose own heap is not recorded: only what its C code "
                     "allocates is. Use pprof for the rest.",
                     module->path);
}

/* Programs keep and compare pointers to malloc, so once they run only the functions themselves can be
 * changed. The first module to define a name is the one that is bound. */
static void patch_running_allocator(const struct loaded_module *module)
{
    if (module->is_executable)
        allocator_patch_executable(module);
    else if (lookup_is_c_library(module->map))
        allocator_patch_library(module, FIRST_OF_C_LIBRARY, ENTRY_COUNT);
    else if (!module->is_recorder && exports_allocator(module))
        allocator_patch_library(module, 0, FIRST_OF_C_LIBRARY);
}

/* Modules come in the order in which symbols are looked up. */
static void divert_allocator(struct loaded_module *module)
{
    static bool follows_recorder, follows_c_library;
    follows_recorder |= module->is_recorder;
    if (image_settings.max_size && !module->is_recorder && !lookup_is_c_library(module->map) &&
        exports_allocator(module))
        live_table_expect_close_blocks();
    if (image_is_attaching) {
        follows_c_library = true;
        patch_running_allocator(module);
        note_own_heap(module);
        return;
    }
    if (module->is_recorder || recording_of(RECORDED_HEAP) == RECORDING_OFF)
        return;
    struct sanitizer_runtime sanitizer = sanitizer_runtime_in(module);
    if (sanitizer.allocator)
        sanitizer_allocations_follow(sanitizer);
    if (module->is_executable) {
        allocator_patch_executable(module);
    } else if (lookup_is_c_library(module->map)) {
        /* Its free_sized and reallocarray call the exported functions, and are recorded there. */
        allocator_rebind_c_library(module);
    } else if (exports_allocator(module)) {
        frames_set_role(module->start, module->end, CODE_ALLOCATOR);
        allocator_rebind_library(module, follows_recorder ? FIRST_UNEXPORTED : 0, FIRST_OF_C_LIBRARY);
    }
    if (follows_c_library && follows_recorder && !sanitizer.allocator)
        allocator_patch_private(module);
    follows_c_library |= lookup_is_c_library(module->map);
    note_own_heap(module);
}

static void forget_allocator(struct loaded_module *module)
{
    for (size_t index = 0; index < ENTRY_COUNT; index++)
        if (entry_providers[index] == module)
            entry_providers[index] = NULL;
}

const struct observer allocator_observer = {.module_loaded = divert_allocator,
                                            .module_unloaded = forget_allocator};
