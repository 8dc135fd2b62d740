#include "preload/rewrite/installed/copies.h"

#include <string.h>

#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/copy/probes.h"
#include "preload/rewrite/plan/punned_jump.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

enum { SHORT_JUMP_REACH = 130 };

static struct module_copy *_Atomic copies;

bool copies_exist(void)
{
    return copies != NULL;
}

struct module_copy *copies_first(void)
{
    return copies;
}

bool copies_hold_original(uintptr_t address)
{
    for (const struct module_copy *copy = copies; copy; copy = copy->next) {
        const struct loaded_module *module = copy->module;
        if (module && copy->code && !copy->is_dormant && address - module->start < copy->original_size)
            return true;
    }
    return false;
}

struct module_copy *copies_of(const struct loaded_module *module)
{
    struct module_copy *copy = copies;
    while (copy && (copy->module != module || copy->is_dormant))
        copy = copy->next;
    return copy;
}

struct module_copy *copies_add(const struct loaded_module *module)
{
    struct module_copy *copy = copies_of(NULL);
    if (!copy && (copy = memory_allocate(sizeof *copy))) {
        copy->next = copies;
        copies = copy;
    }
    if (copy)
        copy->module = module;
    return copy;
}

/* Without them the functions only take their hooks. */
static void tell_of_slot_words(struct measured_code *code, const struct program *program)
{
    if (!program->slot_words ||
        !(code->functions = memory_allocate(program->functions.count * sizeof(uint32_t))))
        return;
    FOR_EACH(function, program->functions)
    code->functions[function_number(program, function)] = function->start;
    code->slot_words = program->slot_words;
    code->function_count = program->functions.count;
}

static bool tell_of_hooks(struct module_copy *copy, const struct program *program)
{
    if (!(copy->measured = measured_code_add((uintptr_t)program->base, program->size)))
        return false;
    FOR_EACH(block, program->blocks)
    {
        const struct function *function = block_function(program, block);
        if (!function_is_rewritten(program, function))
            continue;
        if (block_is_entry(program, block) && function_has_hooks(program, function))
            measured_code_mark(copy->measured, block->start);
        if (block->has_return_hook && block->bracket != BRACKET_PAIR)
            measured_code_mark(copy->measured, block->end);
    }
    tell_of_slot_words(copy->measured, program);
    return true;
}

void copies_activate(struct module_copy *copy, const struct program *program, uint8_t *code, size_t size)
{
    frames_set_copy_resolver(copies_find_original);
    copy->size = size;
    copy->original_size = program->size;
    copy->first_instruction_size = program->traces_calls ? LONG_JUMP_SIZE : PROBE_COUNT_SIZE;
    copy->has_warned = false;
    copy->code = code;
}

bool copies_adopt(struct module_copy *copy, struct program *program, struct assembler *assembler, size_t size)
{
    copy->islands.count = copy->trampolines.count = 0;
    FOR_EACH(site, program->sites)
    {
        if (site->punned_distance)
            LIST_ADD(copy->trampolines, (uintptr_t)trampoline_address(program, site), site->offset);
        else if (site->island != NOWHERE)
            LIST_ADD(copy->islands, (uintptr_t)program->base + site->island, site->offset);
    }
    if (copy->islands.memory.failed || copy->trampolines.memory.failed ||
        !undo_log_fill(&copy->undo, program) || (program->traces_calls && !tell_of_hooks(copy, program))) {
        undo_log_deinit(&copy->undo);
        return false;
    }
    HAND_OVER(copy->origins, assembler->origins);
    HAND_OVER(copy->trampoline_pages, program->trampoline_pages);
    copies_activate(copy, program, assembler->start, size);
    return true;
}

void copies_set_dormant(struct module_copy *copy, bool is_dormant)
{
    const uintptr_t no_address = UINTPTR_MAX / 2;
    copy->is_dormant = is_dormant;
    if (copy->measured)
        copy->measured->start = is_dormant ? no_address : copy->module->start;
}

/* The lists of detours stay: a lookup for some other address may be reading them. */
void copies_remove(struct module_copy *copy)
{
    uint8_t *code = copy->code;
    copy->code = NULL;
    copy->module = NULL;
    copy->is_dormant = false;
    LIST_FREE(copy->late.patches);
    LIST_FREE(copy->late.twins);
    copy->late = (struct late_copy){0};
    if (!code)
        return;
    if (copy->measured)
        measured_code_remove(copy->measured);
    copy->measured = NULL;
    os_unmap(code, copy->size);
    FOR_EACH(page, copy->trampoline_pages)
    os_unmap(page->address, os_page_size());
    LIST_FREE(copy->trampoline_pages);
    LIST_FREE(copy->origins);
    LIST_FREE(copy->protections);
    memset(&copy->protections, 0, sizeof copy->protections);
    undo_log_deinit(&copy->undo);
}

static struct original_address find_in_code(const struct module_copy *copy, uintptr_t base,
                                            uint32_t copy_offset)
{
    const struct origin *origin = copy->origins.items;
    for (uint32_t count = copy->origins.count; count > 1; count -= count / 2)
        origin += origin[count / 2].copy <= copy_offset ? count / 2 : 0;
    return (struct original_address){base + origin->offset + (copy_offset - (uint32_t)origin->copy),
                                     (uintptr_t)origin->pushed * 8};
}

static const struct detour *find_island(const struct module_copy *copy, uintptr_t address, uintptr_t offset)
{
    const struct detour *island = copy->islands.items;
    if (!copy->islands.count)
        return NULL;
    for (uint32_t count = copy->islands.count; count > 1; count -= count / 2)
        island += island[count / 2].offset + SHORT_JUMP_REACH < offset ? count / 2 : 0;
    for (; island < copy->islands.items + copy->islands.count && island->offset <= offset + SHORT_JUMP_REACH;
         island++)
        if (island->address == address)
            return island;
    return NULL;
}

static const struct detour *find_trampoline(const struct module_copy *copy, uintptr_t address)
{
    FOR_EACH(trampoline, copy->trampolines)
    if (trampoline->address == address)
        return trampoline;
    return NULL;
}

void copies_find_original(uintptr_t address, struct original_address *original)
{
    for (const struct module_copy *copy = copies; copy; copy = copy->next) {
        const struct loaded_module *module = copy->module;
        uintptr_t code = (uintptr_t)copy->code;
        if (!module || !code)
            continue;
        if (address - code < copy->size && copy->origins.count) {
            *original = find_in_code(copy, module->start, (uint32_t)(address - code));
            return;
        }
        const struct detour *detour = address >= module->start && address < module->end && !copy->is_dormant
                                          ? find_island(copy, address, address - module->start)
                                          : find_trampoline(copy, address);
        if (detour) {
            *original = (struct original_address){module->start + detour->offset, 0};
            return;
        }
    }
}

uint8_t *copies_find_entry(const struct module_copy *copy, const uint8_t *function)
{
    FOR_EACH(logged, copy->undo.functions)
    if (copy->module->start + logged->start == (uintptr_t)function && logged->entry != NOWHERE)
        return undo_log_is_patched(&copy->undo, logged->group) ? copy->code + logged->entry : NULL;
    return NULL;
}
