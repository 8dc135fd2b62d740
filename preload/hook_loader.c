/* Learns of modules as they come and go. dlopen is left alone: the loader looks at its caller for $ORIGIN and
 * RUNPATH. */
#include <dlfcn.h>

#include "preload/hook_allocation.h"
#include "recorder/image/image.h"

uintptr_t hook_loader_start, hook_loader_size;

void __gmon_start__(void);

/* Each module's _init calls this if it is defined, after relocation and before its constructors. */
EXPORT void __gmon_start__(void)
{
    if (image_hidden_depth)
        modules_pass_over((uintptr_t)__builtin_return_address(0));
    else if (image_is_on(RECORDED_ANYTHING))
        modules_announce(true);
}

EXPORT int dlclose(void *handle)
{
    int result = NEXT(dlclose)(handle);
    modules_sweep();
    return result;
}

/* An executable built with -pg has a __gmon_start__ of its own. */
static void announce_first_modules(void)
{
    if (image_status())
        modules_announce(false);
}

static void find_loader(struct loaded_module *module)
{
    if (module->bias == _r_debug.r_ldbase && !module->is_executable) {
        hook_loader_start = module->start;
        hook_loader_size = module->end - module->start;
    }
}

IMAGE_OBSERVER(loader) = {.loaded = announce_first_modules};
MODULE_LISTENER(loader, .loaded = find_loader);
