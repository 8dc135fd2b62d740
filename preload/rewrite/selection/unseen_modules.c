#include "preload/rewrite/selection/unseen_modules.h"

#include <sys/single_threaded.h>

#include "preload/rewrite/selection/selection.h"
#include "preload/rewrite/selection/selection_notes.h"
#include "recorder/elf/dynamic.h"
#include "recorder/modules/modules.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"

static bool is_forked;

static void name_if_selected(const struct loaded_module *module)
{
    /* Another thread may be about to run its _init. */
    if (!__libc_single_threaded && dynamic_of_module(module).has_init)
        return;
    if (selection_includes(image_settings.text[SETTING_MODULES], module->path, module->is_executable))
        selection_note_unseen(module->path);
}

void unseen_modules_name(uint32_t kinds)
{
    /* After a fork, a thread that has vanished may hold the loader's lock. */
    if (recording_of(kinds) < RECORDING_PAUSED || (is_forked && !__libc_single_threaded))
        return;
    struct own_work work = own_work_begin();
    modules_visit_unannounced(name_if_selected);
    own_work_end(work);
}

static void note_fork(void)
{
    is_forked = true;
}

const struct observer unseen_modules_observer = {.forked = note_fork};
