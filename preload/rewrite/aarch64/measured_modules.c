#include "preload/rewrite/aarch64/measured_modules.h"

#include <errno.h>
#include <sys/single_threaded.h>

#include "preload/base/lookup.h"
#include "preload/rewrite/aarch64/probes.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/running_modules.h"
#include "preload/rewrite/selection/selection.h"
#include "preload/rewrite/selection/selection_notes.h"
#include "preload/sanitizer/runtime.h"
#include "recorder/os/clock.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/problems.h"

/* The hint is chkfeat, which clears the bit of each feature that is on. */
static bool has_guarded_control_stack(void)
{
    register uint64_t features __asm__("x16") = 1;
    __asm__ volatile("hint #40" : "+r"(features));
    return features == 0;
}

static enum refusal check_module(const struct loaded_module *module)
{
    if (selection_is_runtime(module->path))
        return REFUSAL_RUNTIME;
    if (sanitizer_runtime_in(module).code.start)
        return REFUSAL_SANITIZER;
    if (!module->is_fresh && !__libc_single_threaded && !image_is_attaching)
        return REFUSAL_ALREADY_RUNNING;
    return has_guarded_control_stack() ? REFUSAL_SHADOW_STACK : REFUSAL_NONE;
}

static bool is_selected(const struct loaded_module *module)
{
    return !module->is_recorder &&
           selection_includes(image_settings.text[SETTING_MODULES], module->path, module->is_executable);
}

/* Before any probe comes out, so that the recording has the note if one does harm. */
static void note_unpromised_change(void)
{
    static uint64_t noted_image;
    if (noted_image == image_id())
        return;
    noted_image = image_id();
    problem_note(false, SETTING_HITS_UNPROMISED);
}

static void probe_module(struct loaded_module *module)
{
    uint64_t start_us = selection_user_us();
    note_unpromised_change();
    probes_add_module(module, check_module(module));
    selection_discount_since(start_us);
}

void measure_module(struct loaded_module *module)
{
    if (recording_of(RECORDED_HITS) == RECORDING_OFF || image_is_attaching || probes_hold(module->start))
        return;
    struct own_work work = own_work_begin();
    if (is_selected(module))
        probe_module(module);
    own_work_end(work);
}

static void note_what_is_missing(const struct loaded_module *module)
{
    uint32_t recorded = image_settings.recorded;
    if (recorded & RECORDED_CALLS && !lookup_is_imported(module->map, "__cyg_profile_func_enter"))
        problem_note(image_settings.named & RECORDED_CALLS, SETTING_CALLS_NEED_REBUILD, module->path);
    if ((recorded & (RECORDED_COVERAGE | RECORDED_HITS)) == RECORDED_COVERAGE)
        problem_note(
            false, "the lines of %s are not counted: on " CPU_NAME ", --record hits tells which of them ran",
            module->path);
}

static void on_module_loaded(struct loaded_module *module)
{
    measure_module(module);
    if (recording_of(RECORDED_CALLS | RECORDED_COVERAGE) != RECORDING_OFF && is_selected(module))
        note_what_is_missing(module);
    if (module->is_plugin && !module->is_fresh && !image_is_attaching && probes_hold(module->start))
        selection_note_seen_late(module->path);
}

/* A slice ends only between two modules. */
bool running_modules_prepare(uint64_t image_id, uint64_t deadline)
{
    (void)image_id;
    if (!(image_settings.recorded & RECORDED_HITS))
        return true;
    bool has_time = true;
    recording_hide_begin();
    for (const struct link_map *map = _r_debug.r_map; map && has_time; map = map->l_next) {
        struct loaded_module *module = modules_find((uintptr_t)map->l_ld);
        if (!module || probes_hold(module->start) || !is_selected(module))
            continue;
        probes_add_module(module, check_module(module));
        has_time = !probes_hold(module->start) || clock_monotonic_ns() < deadline;
    }
    recording_hide_end();
    return has_time;
}

void running_modules_begin(void)
{
    if (image_settings.recorded & RECORDED_HITS)
        note_unpromised_change();
    /* A module may have come since the last slice. */
    running_modules_prepare(image_id(), UINT64_MAX);
}

/* These two are about copies. */
bool running_modules_list_changes(bool are_wanted)
{
    (void)are_wanted;
    return false;
}

void running_modules_retire(void)
{
}

bool hits_remove_some(uint64_t deadline)
{
    (void)deadline;
    probes_remove_all(REFUSAL_NONE);
    return true;
}

const struct observer rewriter_observer = {.module_loaded = on_module_loaded};
