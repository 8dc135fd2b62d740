#include "preload/rewrite/entry_patch.h"

#include <string.h>
#include <sys/mman.h>

#include "preload/base/late_changes.h"
#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/installed/copies.h"
#include "preload/rewrite/memory/code_memory.h"
#include "preload/rewrite/rewrite_module.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"

enum {
    FUNCTION_ALIGNMENT = 16,
    TRAMPOLINE_OFFSET = 16, /* after the jump to the replacement */
    OPCODE_LONG_BRANCH = 0x80
};

/* The start of a function, and the jump that replaces it. */
struct patch_site {
    const struct loaded_module *module;
    uint8_t *entry, *page;
    const void *replacement;
    uint8_t moved_to[LONG_JUMP_SIZE]; /* where in the page each instruction has its copy; 0 if none starts
                                         there */
    uint8_t original[LONG_JUMP_SIZE], jump[LONG_JUMP_SIZE];
    bool is_late; /* of the present attach */
};

struct patch {
    struct instruction_cache *cache;
    uint8_t *entry;
    size_t size;  /* of the function, as far as it is known */
    size_t moved; /* the bytes of the instructions that the jump overwrites */
    struct patch_site site;
};

static LIST(struct patch_site) sites;

/* An attach keeps it over all its patches, as filling it takes longer than all the rest. */
static struct instruction_cache late_cache;

/* In a forked child it may have been on the move. */
static void abandon_late_cache(void)
{
    late_cache = (struct instruction_cache){0};
}

static struct instruction decode_at(struct patch *patch, size_t offset, size_t end)
{
    return instruction_decode(patch->cache, patch->entry + offset, end - offset);
}

static const uint8_t *target_of(struct instruction instruction, const uint8_t *code)
{
    return (const uint8_t *)((uintptr_t)code + instruction_distance(instruction, code));
}

/* A function shorter than a jump may use the filling up to the next one. */
static bool is_padded(struct patch *patch)
{
    size_t end =
        round_up((uintptr_t)patch->entry + patch->size, FUNCTION_ALIGNMENT) - (uintptr_t)patch->entry;
    for (size_t offset = patch->size; offset < LONG_JUMP_SIZE;) {
        struct instruction instruction = decode_at(patch, offset, end);
        if (instruction.kind != KIND_NOP && instruction.kind != KIND_BREAKPOINT)
            return false;
        offset += instruction.size;
    }
    return true;
}

static const char *check_function(struct patch *patch)
{
    const uint8_t *code = hits_code_as_built(patch->entry, patch->size);
    for (size_t offset = 0; offset < patch->size;) {
        struct instruction instruction =
            instruction_decode(patch->cache, code + offset, patch->size - offset);
        if (!instruction.size)
            return refusal_text(REFUSAL_UNDECODABLE);
        uintptr_t target = kind_is_direct_jump(instruction.kind)
                               ? (uintptr_t)target_of(instruction, code + offset) - (uintptr_t)code
                               : UINTPTR_MAX;
        if (target < LONG_JUMP_SIZE && target < patch->size)
            return "a loop runs through its first bytes";
        offset += instruction.size;
        if (kind_is_call(instruction.kind) && offset < LONG_JUMP_SIZE)
            return "a call returns into its first bytes";
    }
    return patch->size >= LONG_JUMP_SIZE || is_padded(patch) ? NULL : refusal_text(REFUSAL_NO_ROOM);
}

static bool move_instruction(struct assembler *assembler, struct instruction instruction, const uint8_t *code)
{
    if (instruction.kind == KIND_UNMOVABLE || instruction.kind == KIND_LOOP ||
        instruction.kind == KIND_BREAKPOINT)
        return false;
    if (kind_is_call(instruction.kind))
        assemble_push_return(assembler, 0, code + instruction.size);
    if (instruction.kind == KIND_INDIRECT_CALL) {
        assemble_indirect(assembler, INDIRECT_JUMP, instruction, code, 8);
    } else if (instruction.kind == KIND_CALL || instruction.kind == KIND_JUMP) {
        assemble_jump(assembler, target_of(instruction, code));
    } else if (instruction.kind == KIND_BRANCH) {
        ASSEMBLE(assembler, 0x0f, OPCODE_LONG_BRANCH | (code[instruction.field - 1] & 15));
        assemble_distance(assembler, target_of(instruction, code));
    } else {
        assemble_moved(assembler, instruction, code);
    }
    return true;
}

static bool write_trampoline(struct patch *patch, uint8_t *page, const void *replacement)
{
    struct assembler assembler = {.start = page, .next = page};
    assemble_far_jump(&assembler, replacement);
    assembler.next = page + TRAMPOLINE_OFFSET;
    bool is_movable = true;
    while (is_movable && patch->moved < LONG_JUMP_SIZE && patch->moved < patch->size) {
        struct instruction instruction = decode_at(patch, patch->moved, patch->size);
        patch->site.moved_to[patch->moved] = (uint8_t)(assembler.next - page);
        is_movable =
            instruction.size && move_instruction(&assembler, instruction, patch->entry + patch->moved);
        patch->moved += instruction.size;
    }
    assemble_jump(&assembler, patch->entry + patch->moved);
    LIST_FREE(assembler.origins);
    return is_movable && !assembler.is_out_of_reach;
}

static bool protect_entry(const struct patch *patch, int extra)
{
    uintptr_t page = os_page_of((uintptr_t)patch->entry);
    return os_call(SYS_mprotect, page, (uintptr_t)patch->entry + LONG_JUMP_SIZE - page,
                   PROT_READ | PROT_EXEC | extra) == 0;
}

static const char *divert(struct patch *patch, uint8_t *page, void *replacement, void **original)
{
    uint8_t *jump = patch->site.jump;
    int64_t distance = (int64_t)((uintptr_t)page - (uintptr_t)patch->entry) - LONG_JUMP_SIZE;
    if (!write_trampoline(patch, page, replacement) || distance != (int32_t)distance)
        return refusal_text(REFUSAL_INSTRUCTION);
    if (!code_memory_seal(page, os_page_size()) || !(image_is_attaching || protect_entry(patch, PROT_WRITE)))
        return refusal_text(REFUSAL_NO_EXECUTABLE_MEMORY);
    /* After an attach every allocation comes this way, and the library is usually within reach. */
    int64_t direct = (int64_t)((uintptr_t)replacement - (uintptr_t)patch->entry) - LONG_JUMP_SIZE;
    if (image_is_attaching && direct == (int32_t)direct)
        distance = direct;
    *original = page + TRAMPOLINE_OFFSET;
    patch->site.entry = patch->entry;
    patch->site.page = page;
    patch->site.replacement = replacement;
    memcpy(patch->site.original, patch->entry, LONG_JUMP_SIZE);
    jump[0] = OPCODE_LONG_JUMP;
    memcpy(jump + 1, &distance, sizeof(int32_t));
    if (!image_is_attaching) {
        memcpy(patch->entry, jump, LONG_JUMP_SIZE);
        protect_entry(patch, 0);
    }
    return NULL;
}

/* A rewritten function is diverted in its copy, as rewritten callers go straight there. The copy starts with
 * a counter or a hook, which nothing jumps into. */
static const char *find_entry(struct patch *patch, struct loaded_module *module, uint8_t *function)
{
    rewrite_module(module);
    const struct module_copy *copy = copies_of(module);
    if ((copy && (patch->entry = copies_find_entry(copy, function))) ||
        (patch->entry = hits_lend_entry(function))) {
        patch->size = INSTRUCTION_MAX_SIZE;
        return NULL;
    }
    patch->entry = function;
    patch->size = unwind_table_function_size(module, (uintptr_t)function);
    return patch->size ? check_function(patch) : "it has no entry in the unwind table";
}

static bool reuse_site(const uint8_t *entry, const void *replacement, void **original)
{
    FOR_EACH(site, sites)
    {
        if (site->entry == entry && site->replacement == replacement) {
            *original = site->page + TRAMPOLINE_OFFSET;
            return site->is_late = true;
        }
    }
    return false;
}

static const char *add_site(struct patch *patch, const struct loaded_module *module, void *replacement,
                            void **original)
{
    uint8_t *page = LIST_RESERVE(sites, 1) ? code_memory_map_near(module, os_page_size()) : NULL;
    if (!page)
        return refusal_text(REFUSAL_NO_MEMORY);
    const char *reason = divert(patch, page, replacement, original);
    if (reason)
        os_unmap(page, os_page_size());
    else
        sites.items[sites.count++] = patch->site;
    return reason;
}

const char *entry_patch(void *function, void *replacement, void **original)
{
    struct loaded_module *module = modules_find((uintptr_t)function);
    if (!module)
        return "it is in no module";
    if (!instruction_load_decoder())
        return refusal_text(REFUSAL_NO_DECODER);
    module_id(module);
    struct instruction_cache own_cache = {0};
    struct patch patch = {.cache = image_is_attaching ? &late_cache : &own_cache,
                          .site = {.module = module, .is_late = image_is_attaching || image_library_is_late}};
    const char *reason = find_entry(&patch, module, function);
    if (!reason && !(image_is_attaching && reuse_site(patch.entry, replacement, original)))
        reason = add_site(&patch, module, replacement, original);
    LIST_FREE(own_cache.entries);
    return reason;
}

void entry_patch_list_changes(bool are_wanted)
{
    LIST_FREE(late_cache.entries);
    abandon_late_cache();
    FOR_EACH(site, sites)
    {
        if (!site->is_late)
            continue;
        late_changes_add_code(site->entry, site->original, site->jump, LONG_JUMP_SIZE);
        for (size_t i = 1; are_wanted && i < LONG_JUMP_SIZE; i++)
            if (site->moved_to[i])
                late_changes_add_move((uintptr_t)site->entry + i, (uintptr_t)site->page + site->moved_to[i]);
    }
}

void entry_patch_retire(void)
{
    FOR_EACH(site, sites)
    site->is_late = false;
}

static void release_trampolines(struct loaded_module *module)
{
    for (uint32_t i = sites.count; i-- > 0;) {
        if (sites.items[i].module == module) {
            os_unmap(sites.items[i].page, os_page_size());
            sites.items[i] = sites.items[--sites.count];
        }
    }
}

const struct observer entry_patches_observer = {.forked = abandon_late_cache,
                                                .module_unloaded = release_trampolines};
