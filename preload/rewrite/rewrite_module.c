#include "preload/rewrite/rewrite_module.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "preload/base/lookup.h"
#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/cache/cache.h"
#include "preload/rewrite/copy/copy.h"
#include "preload/rewrite/copy/layout.h"
#include "preload/rewrite/copy/slot_probes.h"
#include "preload/rewrite/hits/hazards.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/installed/copies.h"
#include "preload/rewrite/memory/code_memory.h"
#include "preload/rewrite/plan/plan.h"
#include "preload/rewrite/selection/selection.h"
#include "preload/rewrite/selection/selection_notes.h"
#include "preload/rewrite/selection/unseen_modules.h"
#include "preload/sanitizer/runtime.h"
#include "recorder/coverage/counters.h"
#include "recorder/elf/dynamic.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"

enum { REWRITTEN_KINDS = RECORDED_COVERAGE | RECORDED_CALLS | RECORDED_HITS, LARGEST_COPY = 1 << 30 };

/* Calls are traced in a copy, where the original's probes would see nothing. */
static bool needs_probes(void)
{
    return (image_settings.recorded & REWRITTEN_KINDS) == RECORDED_HITS;
}

static bool needs_counters(void)
{
    return image_settings.recorded & (RECORDED_COVERAGE | RECORDED_HITS) && !needs_probes();
}

/* rdssp does nothing where there is none. */
static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
}

enum refusal rewrite_check_module(const struct loaded_module *module)
{
    if (selection_is_runtime(module->path))
        return REFUSAL_RUNTIME;
    if (!module->is_executable && sanitizer_runtime_in(module).code.start)
        return REFUSAL_SANITIZER;
    if (!module->is_fresh && !__libc_single_threaded && !image_is_attaching)
        return REFUSAL_ALREADY_RUNNING;
    if (has_shadow_stack())
        return REFUSAL_SHADOW_STACK;
    return instruction_load_decoder() ? REFUSAL_NONE : REFUSAL_NO_DECODER;
}

/* Everything that can fail comes before the first change to the module. */
static enum refusal install(struct program *program, struct assembler *assembler, size_t code_size,
                            size_t size, struct module_copy *copy)
{
    /* A child of any fork must stop counting in its parent's slots at once. */
    if (size > code_size && os_call(SYS_madvise, program->slot_words, size - code_size, MADV_WIPEONFORK) != 0)
        program->slot_words = NULL;
    if (!code_memory_seal(assembler->start, code_size) ||
        !patches_write_trampolines(program, assembler->start))
        return REFUSAL_NO_EXECUTABLE_MEMORY;
    if (image_is_attaching)
        return copies_adopt(copy, program, assembler, size) ? REFUSAL_NONE : REFUSAL_NO_MEMORY;
    if (!code_memory_open(program->module))
        return REFUSAL_NO_EXECUTABLE_MEMORY;
    bool is_adopted = copies_adopt(copy, program, assembler, size);
    if (is_adopted) {
        patches_apply(program, assembler->start);
        undo_log_note_entries(&copy->undo, program);
    }
    code_memory_close(program->module);
    return is_adopted ? REFUSAL_NONE : REFUSAL_NO_MEMORY;
}

void rewrite_make_copy(struct program *program, uint32_t counters, struct module_copy *copy)
{
    size_t code_size = round_up(copy_measure(program), os_page_size()),
           word_count = program->has_slot_probes ? program->functions.count : 0,
           size = code_size + round_up(word_count * sizeof *program->slot_words, os_page_size());
    uint8_t *code = size >= LARGEST_COPY    ? NULL
                    : program->is_for_cache ? code_memory_map_apart(program->module, size)
                                            : code_memory_map_near(program->module, size);
    if (!code) {
        program->refusal = REFUSAL_NO_MEMORY;
        return;
    }
    struct assembler assembler = {.start = code, .next = code};
    program->slot_words = word_count ? (_Atomic uint32_t *)(code + code_size) : NULL;
    copy_write(program, &assembler, code_size, counters);
    if (!program->refusal)
        program->refusal = install(program, &assembler, code_size, size, copy);
    if (program->refusal)
        os_unmap(code, size);
    LIST_FREE(assembler.origins);
}

void rewrite_init_program(struct program *program, struct loaded_module *module)
{
    program_init(program, module);
    program->counts = needs_counters();
    program->traces_calls = image_settings.recorded & RECORDED_CALLS;
    program->traces_library_calls = image_settings.recorded & RECORDED_LIBCALLS;
    program->bounds_waits = program->traces_library_calls && image_settings.text[SETTING_FUNCTIONS];
    program->has_slot_probes = program->traces_calls && !program->bounds_waits && slot_probes_are_possible();
    program->may_handle_faults = lookup_is_imported(module->map, "sigaction");
    program->may_patch_code = lookup_is_imported(module->map, "mprotect");
}

static void rewrite_afresh(struct program *program, struct loaded_module *module, struct module_copy *copy,
                           const struct cache_search *search)
{
    bool is_analysed = analysis_run(program);
    LIST_FREE(program->instructions);
    if (is_analysed)
        plan_make(program);
    if (program->refusal == REFUSAL_LEFT_OUT)
        return;
    struct layout *layout = layout_prepare(program, module);
    if (!layout) {
        output_fail(-ENOMEM);
        return;
    }
    copy->layout_number = layout->number;
    if (!program->refusal)
        rewrite_make_copy(program, layout->counters, copy);
    layouts_publish(layout, program->refusal);
    if (!program->refusal && !layout->refusal && program->is_for_cache)
        cache_store(search, program, copy, layout);
}

static void rewrite_selected(struct loaded_module *module, struct module_copy *copy, enum refusal refusal)
{
    module_id(module);
    struct program program;
    rewrite_init_program(&program, module);
    if (!program.refusal)
        program.refusal = refusal ? refusal : rewrite_check_module(module);
    struct cache_search search = {0};
    if (program.refusal || !cache_install(&search, &program, module, copy))
        rewrite_afresh(&program, module, copy, &search);
    program_deinit(&program);
}

void rewrite_note_hazard(const struct loaded_module *module)
{
    problem_note(false, "%s has probes too, as its inline system calls could forbid their removal",
                 module->path);
}

static bool is_measured(const struct loaded_module *module)
{
    if (selection_includes(image_settings.text[SETTING_MODULES], module->path, module->is_executable))
        return true;
    if (!needs_probes() || rewrite_check_module(module) || !hazards_may_be_in(module))
        return false;
    rewrite_note_hazard(module);
    return true;
}

static void take_turn(struct loaded_module *module)
{
    /* Even if no module is selected yet: threads must inherit an area before a plugin is. */
    enum refusal refusal = needs_counters() ? counters_start() : REFUSAL_NONE;
    if (!is_measured(module))
        return;
    struct module_copy *copy = copies_add(module);
    uint64_t start_us = selection_user_us();
    if (copy && needs_probes())
        hits_add_module(module, rewrite_check_module(module));
    else if (copy)
        rewrite_selected(module, copy, refusal);
    else
        output_fail(-ENOMEM);
    selection_discount_since(start_us);
    if (module->is_plugin && !module->is_fresh && __libc_single_threaded)
        selection_note_seen_late(module->path);
}

void rewrite_module(struct loaded_module *module)
{
    image_ensure_started();
    if (recording_of(REWRITTEN_KINDS) == RECORDING_OFF || module->is_recorder || copies_of(module) ||
        image_is_attaching)
        return;
    struct own_work work = own_work_begin();
    take_turn(module);
    own_work_end(work);
}

void rewrite_name_unseen(void)
{
    unseen_modules_name(REWRITTEN_KINDS);
}

static void forget_module(struct loaded_module *module)
{
    for (struct module_copy *copy = copies_first(); copy; copy = copy->next)
        if (copy->module == module)
            copies_remove(copy);
}

const struct observer rewriter_observer = {.module_loaded = rewrite_module, .module_unloaded = forget_module};
