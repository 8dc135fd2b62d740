#include "preload/rewrite/running_modules.h"

#include <string.h>

#include "call_stubs.h"
#include "preload/rewrite/copy/layout.h"
#include "preload/rewrite/give_back/late_patches.h"
#include "preload/rewrite/hits/hazards.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/plan/plan.h"
#include "preload/rewrite/rewrite_module.h"
#include "preload/rewrite/selection/selection.h"
#include "recorder/base/content_hash.h"
#include "recorder/calls/function_choice.h"
#include "recorder/coverage/layouts.h"
#include "recorder/os/clock.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"

static uint64_t prepared_image;

/* Those that were not selected, and have been searched for system calls that could keep probes from coming
 * out. */
struct searched_module {
    const struct loaded_module *module;
    bool has_hazard;
};

static LIST(struct searched_module) searched;

/* The module whose copy is being made, over several slices. */
static struct loaded_module *_Atomic unfinished;
static struct program program;
static bool is_planned;

static bool is_selected(const struct loaded_module *module)
{
    return module && !module->is_recorder &&
           selection_includes(image_settings.text[SETTING_MODULES], module->path, module->is_executable);
}

static uint64_t hash_of_settings(void)
{
    static const enum setting shaping[] = {SETTING_FUNCTIONS, SETTING_ARGUMENTS, SETTING_STRINGS,
                                           SETTING_MODULES};
    uint64_t hash = image_settings.recorded & RECORDED_LIBCALLS;
    for (size_t i = 0; i < sizeof shaping / sizeof *shaping; i++) {
        const char *text = image_settings.text[shaping[i]] ?: "";
        hash = content_hash_add(hash, text, strlen(text) + 1);
    }
    return hash | 1;
}

static struct module_copy *find_copy(const struct loaded_module *module)
{
    struct module_copy *copy = copies_first();
    while (copy && (copy->module != module || copy->late.settings != hash_of_settings()))
        copy = copy->next;
    return copy;
}

static void drop_unfinished(void)
{
    if (atomic_exchange(&unfinished, NULL))
        program_deinit(&program);
}

/* Without memory there is no copy, which running_modules_begin tells of. */
static void finish_copy(struct loaded_module *module)
{
    struct module_copy *copy = copies_add(module);
    if (!copy)
        return;
    copies_set_dormant(copy, true);
    bool is_wanted = program.refusal != REFUSAL_LEFT_OUT;
    copy->late.layout = is_wanted ? layout_prepare(&program, module) : NULL;
    if (copy->late.layout && !program.refusal)
        rewrite_make_copy(&program, 0, copy);
    copies_set_dormant(copy, true);
    copy->late.refusal = program.refusal;
    if ((is_wanted && !copy->late.layout) || (copy->code && !late_patches_keep(copy, &program)))
        copies_remove(copy);
    else
        copy->late.settings = hash_of_settings();
}

static bool prepare_copy(struct loaded_module *module, uint64_t deadline)
{
    if (!function_choice_prepare(module, deadline))
        return false;
    struct module_copy *earlier = find_copy(module);
    if (earlier && late_patches_fit(earlier))
        return true;
    if (earlier)
        earlier->late.settings = 0;
    if (unfinished != module) {
        drop_unfinished();
        rewrite_init_program(&program, module);
        program.refusal = program.refusal ?: rewrite_check_module(module);
        program.code = hits_code_as_built(program.base, program.size);
        is_planned = false;
        unfinished = module;
    }
    program.deadline = deadline;
    if (!is_planned && analysis_run(&program) && !program_is_overdue(&program)) {
        late_patches_adapt(&program);
        is_planned = plan_make(&program);
    }
    if (!program.refusal && (!is_planned || program_is_overdue(&program)))
        return false;
    call_stubs_prepare();
    finish_copy(module);
    drop_unfinished();
    return true;
}

static const struct searched_module *find_searched(const struct loaded_module *module)
{
    FOR_EACH(known, searched)
    if (known->module == module)
        return known;
    return NULL;
}

static bool prepare_probes(struct loaded_module *module, uint64_t deadline)
{
    /* The command puts in all probes that there are. */
    bool is_wanted = is_selected(module) || hits_hold(module->start);
    if (!is_wanted && !find_searched(module)) {
        if (clock_monotonic_ns() > deadline)
            return false;
        LIST_ADD(searched, module,
                 !module->is_recorder && !rewrite_check_module(module) && hazards_may_be_in(module));
    }
    const struct searched_module *known = find_searched(module);
    return !(is_wanted || (known && known->has_hazard)) ||
           hits_add_running_module(module, rewrite_check_module(module), deadline);
}

static bool prepare_module(struct loaded_module *module, uint64_t deadline)
{
    if (image_settings.recorded & RECORDED_CALLS)
        return !is_selected(module) || prepare_copy(module, deadline);
    return prepare_probes(module, deadline);
}

bool running_modules_prepare(uint64_t image_id, uint64_t deadline)
{
    if (prepared_image != image_id) {
        prepared_image = image_id;
        drop_unfinished();
        function_choice_forget();
        searched.count = 0;
    }
    /* Every attach needs it, and its longest step is spared this. */
    instruction_load_decoder();
    bool is_done = true;
    if (!(image_settings.recorded & (RECORDED_HITS | RECORDED_CALLS)))
        return true;
    recording_hide_begin();
    for (const struct link_map *map = _r_debug.r_map; map && is_done; map = map->l_next) {
        struct loaded_module *module = modules_find((uintptr_t)map->l_ld);
        is_done = !module || prepare_module(module, deadline);
    }
    recording_hide_end();
    return is_done;
}

static void begin_copy(const struct loaded_module *module)
{
    struct module_copy *copy = find_copy(module);
    if (!copy)
        problem_note(true, "%s was not measured: %s", module->path, refusal_text(REFUSAL_NO_MEMORY));
    if (!copy || !copy->late.layout)
        return;
    copy->layout_number = copy->late.layout->number;
    layouts_publish(copy->late.layout, copy->late.refusal);
    copies_set_dormant(copy, false);
}

void running_modules_begin(void)
{
    /* A module may have come since the last slice. */
    running_modules_prepare(image_id(), UINT64_MAX);
    recording_hide_begin();
    for (const struct loaded_module *module = modules_first(); module; module = module->next)
        if (image_settings.recorded & RECORDED_CALLS && module->map && is_selected(module))
            begin_copy(module);
    FOR_EACH(known, searched)
    if (known->has_hazard)
        rewrite_note_hazard(known->module);
    recording_hide_end();
}

bool running_modules_list_changes(bool are_wanted)
{
    bool has_patches = false;
    for (const struct module_copy *copy = copies_first(); copy; copy = copy->next) {
        if (copy->module && copy->code && !copy->is_dormant) {
            (are_wanted ? late_patches_list_writing : late_patches_list_removal)(copy);
            has_patches = true;
        }
    }
    return has_patches;
}

void running_modules_retire(void)
{
    layouts_forget_published();
    for (struct module_copy *copy = copies_first(); copy; copy = copy->next) {
        FOR_EACH(group, copy->undo.functions)
        if (group->state == GROUP_GIVEN_BACK)
            copy->late.settings = 0;
        if (copy->module && (copy->code || copy->late.settings))
            copies_set_dormant(copy, true);
        else
            copies_remove(copy);
    }
}

static void forget_module(struct loaded_module *module)
{
    if (unfinished == module)
        drop_unfinished();
}

/* Their lists may have been on the move. */
static void abandon_unfinished(void)
{
    if (image_is_attaching)
        return;
    unfinished = NULL;
    searched = (__typeof__(searched)){0};
}

const struct observer running_modules_observer = {
    .forked = abandon_unfinished, .forked_unrecorded = abandon_unfinished, .module_unloaded = forget_module};
