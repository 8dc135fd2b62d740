#include "preload/rewrite/give_back/late_patches.h"

#include <string.h>

#include "preload/base/late_changes.h"
#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/copy/copy.h"
#include "preload/rewrite/copy/probes.h"
#include "recorder/base/checksum.h"
#include "recorder/os/memory.h"

void late_patches_adapt(struct program *program)
{
    /* A thread may have read a jump table and not yet jumped. So tables stay, and each case is a site. */
    FOR_EACH(table, program->tables)
    table->redirected = 0;
    FOR_EACH(block, program->blocks)
    {
        if (program->marks[block->start] & MARK_CASE)
            program->marks[block->start] |= MARK_LABEL;
        /* The probes of an earlier attach have moved some of it for good. */
        if (memcmp(program->code + block->start, program->base + block->start, block->end - block->start) !=
            0)
            function_refuse(function_owner(program, block_function(program, block)), REFUSAL_PATCHED);
    }
}

/* Patches hold only distances. So they can be made in a draft, for a copy that is as far from that. */
static bool draft_patches(struct module_copy *copy, const struct program *program)
{
    size_t size = program->size + os_page_size();
    struct program draft = *program;
    if (!(draft.base = memory_map_pages(size)))
        return false;
    patches_apply(&draft, (const uint8_t *)((uintptr_t)copy->code +
                                            ((uintptr_t)draft.base - (uintptr_t)program->base)));
    FOR_EACH(saved, copy->undo.saved)
    if (LIST_RESERVE(copy->late.patches, 1))
        memcpy(&copy->late.patches.items[copy->late.patches.count++], draft.base + saved->offset,
               saved->size);
    os_unmap(draft.base, size);
    return !copy->late.patches.memory.failed;
}

/* With no counters, a block's instructions stand in the copy as in the original, up to the start of its last.
 * A thread at a site can stay, unless a system call there has taken it past that. */
static void pair_instructions(struct module_copy *copy, struct program *program, const struct block *block)
{
    uint32_t first = block->copy + (program->marks[block->start] & MARK_LANDING ? PROBE_STUB_CALL_SIZE : 0);
    for (uint32_t offset = block->start; offset < block->end;) {
        struct instruction instruction = program_decode(program, offset, block->end);
        bool may_stay =
            offset == block->start && block_is_site(program, block) && instruction.kind != KIND_SYSTEM_CALL;
        LIST_ADD(copy->late.twins, offset, !may_stay, first + (offset - block->start));
        offset += instruction.size;
    }
}

static uint32_t checksum_of_code(const struct module_copy *copy)
{
    const uint8_t *base = (const uint8_t *)copy->module->start;
    uint32_t checksum = CHECKSUM_SEED;
    FOR_EACH(function, copy->undo.functions)
    if (undo_log_is_patched(&copy->undo, function->group))
        checksum = checksum_bytes(checksum, base + function->start, function->end - function->start);
    FOR_EACH(byte, copy->undo.borrowed)
    checksum = checksum_bytes(checksum, base + byte->offset, 1);
    return checksum;
}

bool late_patches_fit(const struct module_copy *copy)
{
    return !copy->code || checksum_of_code(copy) == copy->late.checksum;
}

bool late_patches_keep(struct module_copy *copy, struct program *program)
{
    copy->late.checksum = checksum_of_code(copy);
    FOR_EACH(block, program->blocks)
    if (function_is_rewritten(program, block_function(program, block)) && block->call_form != CALL_STAYS)
        pair_instructions(copy, program, block);
    return !copy->late.twins.memory.failed && draft_patches(copy, program);
}

void late_patches_list_writing(const struct module_copy *copy)
{
    const uint8_t *base = (const uint8_t *)copy->module->start;
    for (uint32_t i = 0; i < copy->late.patches.count; i++) {
        const struct saved_bytes *saved = &copy->undo.saved.items[i];
        if (undo_log_is_patched(&copy->undo, saved->group))
            late_changes_add_code(base + saved->offset, saved->bytes, &copy->late.patches.items[i],
                                  saved->size);
    }
    FOR_EACH(twin, copy->late.twins)
    if (twin->must_leave)
        late_changes_add_move((uintptr_t)base + twin->offset, (uintptr_t)copy->code + twin->copy);
}

/* Once its function has been given back, the place of an island holds the program's own code. */
static bool is_in_place(const struct module_copy *copy, const struct detour *island)
{
    const uint8_t *jump = (const uint8_t *)island->address;
    return *jump == OPCODE_LONG_JUMP &&
           island->address + LONG_JUMP_SIZE + read_int32(jump + 1) - (uintptr_t)copy->code < copy->size;
}

void late_patches_list_removal(const struct module_copy *copy)
{
    const uint8_t *base = (const uint8_t *)copy->module->start;
    FOR_EACH(saved, copy->undo.saved)
    if (undo_log_is_patched(&copy->undo, saved->group))
        late_changes_add_code(base + saved->offset, saved->bytes, base + saved->offset, saved->size);
    FOR_EACH(island, copy->islands)
    if (os_is_readable((const void *)island->address) && is_in_place(copy, island))
        late_changes_add_move(island->address, (uintptr_t)base + island->offset);
    FOR_EACH(twin, copy->late.twins)
    late_changes_add_move((uintptr_t)copy->code + twin->copy, (uintptr_t)base + twin->offset);
}
