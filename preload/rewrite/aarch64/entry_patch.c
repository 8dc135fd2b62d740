/* One jump takes the place of the function's first instruction, or of the one after its landing pad. */
#include "preload/rewrite/entry_patch.h"

#include "preload/base/late_changes.h"
#include "preload/rewrite/aarch64/assembler.h"
#include "preload/rewrite/aarch64/code_writer.h"
#include "preload/rewrite/aarch64/measured_modules.h"
#include "preload/rewrite/aarch64/probes.h"
#include "preload/rewrite/memory/code_memory.h"
#include "recorder/elf/eh_frame.h"
#include "recorder/hits/hit_module.h"
#include "recorder/os/list.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"

/* A landing pad may sign the return address. The first part undoes that, and the second does it again. */
struct trampoline {
    uint32_t to_replacement[1 + FAR_JUMP_WORDS];
    uint32_t to_original[1 + MOVED_MAX_WORDS];
};

struct patch {
    const struct loaded_module *module;
    const void *function, *replacement;
    uint32_t *site, original;
    struct trampoline *trampoline; /* starts a page */
    bool is_late;                  /* of the present attach */
};

static LIST(struct patch) patches;

static uint32_t jump_of(const struct patch *patch)
{
    return a64_jump((uintptr_t)patch->site, (uintptr_t)patch->trampoline);
}

static const char *check_function(const struct patch *patch)
{
    struct fde fde;
    if (!eh_frame_find_fde(patch->module, (uintptr_t)patch->site, &fde))
        return "it has no entry in the unwind table";
    for (const uint32_t *at = patch->site; (uintptr_t)at < fde.start + fde.size; at++)
        if ((a64_is_jump(*at) || a64_is_branch(*at)) &&
            a64_target(*at, (uintptr_t)at) == (uintptr_t)patch->site)
            return "a loop runs through its first bytes";
    return NULL;
}

static bool write_trampoline(const struct patch *patch)
{
    struct trampoline *trampoline = patch->trampoline;
    uint32_t pad = patch->site == patch->function ? A64_NOP : patch->site[-1];
    trampoline->to_replacement[0] = pad == A64_PACIASP   ? A64_AUTIASP
                                    : pad == A64_PACIBSP ? A64_AUTIBSP
                                                         : A64_NOP;
    assemble_far_jump(trampoline->to_replacement + 1, patch->replacement);
    trampoline->to_original[0] = pad;
    return assemble_moved(trampoline->to_original + 1, patch->original, (uintptr_t)patch->site);
}

static bool write_jump(const struct patch *patch)
{
    uint64_t signals = os_block_signals();
    hits_lock();
    bool is_written = code_writer_store(patch->site, jump_of(patch), code_protection_of(patch->module));
    code_writer_close();
    hits_unlock();
    os_restore_signals(signals);
    return is_written;
}

static enum refusal divert(const struct patch *patch, void **original)
{
    if (!write_trampoline(patch))
        return REFUSAL_INSTRUCTION;
    if (!code_writer_seal(patch->trampoline->to_replacement, os_page_size()))
        return REFUSAL_NO_EXECUTABLE_MEMORY;
    void *before = *original;
    *original = patch->trampoline->to_original;
    if (image_is_attaching || write_jump(patch))
        return REFUSAL_NONE;
    *original = before;
    return REFUSAL_NO_EXECUTABLE_MEMORY;
}

static const char *add_patch(struct patch *patch, void **original)
{
    if (!LIST_RESERVE(patches, 1) ||
        !(patch->trampoline = (struct trampoline *)code_memory_map_near(patch->module, os_page_size())))
        return refusal_text(REFUSAL_NO_MEMORY);
    enum refusal refusal = divert(patch, original);
    if (refusal)
        os_unmap(patch->trampoline, os_page_size());
    else
        patches.items[patches.count++] = *patch;
    return refusal_text(refusal);
}

const char *entry_patch(void *function, void *replacement, void **original)
{
    struct loaded_module *module = modules_find((uintptr_t)function);
    if (!module)
        return "it is in no module";
    module_id(module);
    measure_module(module);
    probes_give_back((uintptr_t)function, (uintptr_t)function + A64_SIZE, -1);
    FOR_EACH(earlier, patches)
    {
        if (image_is_attaching && earlier->function == function && earlier->replacement == replacement) {
            *original = earlier->trampoline->to_original;
            earlier->is_late = true;
            return NULL;
        }
    }
    uint32_t *site = (uint32_t *)function + a64_is_landing_pad(*(const uint32_t *)function);
    struct patch patch = {.module = module,
                          .function = function,
                          .replacement = replacement,
                          .site = site,
                          .original = *site,
                          .is_late = image_is_attaching || image_library_is_late};
    return check_function(&patch) ?: add_patch(&patch, original);
}

/* No thread can stand within one instruction, so none has to be moved. */
void entry_patch_list_changes(bool are_wanted)
{
    (void)are_wanted;
    FOR_EACH(patch, patches)
    if (patch->is_late)
        late_changes_add_code(patch->site, &patch->original, &(uint32_t){jump_of(patch)}, A64_SIZE);
}

void entry_patch_retire(void)
{
    FOR_EACH(patch, patches)
    patch->is_late = false;
}

static void release_trampolines(struct loaded_module *module)
{
    uint32_t kept = 0;
    FOR_EACH(patch, patches)
    {
        if (patch->module == module)
            os_unmap(patch->trampoline, os_page_size());
        else
            patches.items[kept++] = *patch;
    }
    patches.count = kept;
}

const struct observer entry_patches_observer = {.module_unloaded = release_trampolines};
