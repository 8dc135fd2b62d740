#include "preload/rewrite/running_modules.h"

#include <errno.h>

#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/installed/copies.h"
#include "preload/rewrite/rewrite_module.h"
#include "preload/rewrite/selection/selection.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/output.h"

static bool is_selected(const struct loaded_module *module)
{
    return module && !module->is_recorder &&
           selection_includes(image_settings.text[SETTING_MODULES], module->path, module->is_executable);
}

static bool prepare_module(struct loaded_module *module, uint64_t deadline)
{
    if (!copies_of(module) && !copies_add(module)) {
        output_fail(-ENOMEM);
        return true;
    }
    return hits_add_running_module(module, rewrite_check_module(module), deadline);
}

bool running_modules_prepare(uint64_t deadline)
{
    bool is_done = true;
    if (!(image_settings.recorded & RECORDED_HITS))
        return true;
    recording_hide_begin();
    for (const struct link_map *map = _r_debug.r_map; map && is_done; map = map->l_next) {
        struct loaded_module *module = modules_find((uintptr_t)map->l_ld);
        /* The command puts in all probes that there are. */
        if (is_selected(module) || (module && hits_hold(module->start)))
            is_done = prepare_module(module, deadline);
    }
    recording_hide_end();
    return is_done;
}

/* A module may have come since the last slice. */
void running_modules_begin(void)
{
    running_modules_prepare(UINT64_MAX);
}
