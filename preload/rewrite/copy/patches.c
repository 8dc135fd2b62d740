/* The changes to the module itself: jumps at its sites, the targets of its calls, and its jump tables. */
#include "preload/rewrite/analysis/analysis.h"

#include "preload/rewrite/copy/bracket_hooks.h"
#include "preload/rewrite/copy/copy.h"
#include "preload/rewrite/copy/probes.h"
#include "preload/rewrite/memory/code_memory.h"
#include "preload/rewrite/plan/punned_jump.h"
#include "recorder/os/os.h"
#include <string.h>

static const uint8_t *site_destination(const struct program *program, const uint8_t *copy,
                                       const struct site *site)
{
    const struct block *block = &program->blocks.items[site->block];
    if (!block_is_entry(program, block))
        return copy + block->copy - (block->follows_call ? bracket_return_hook_size(block - 1) : 0);
    return copy + block_function(program, block)->copy - probe_outer_entry_size(program->counts);
}

bool patches_write_trampolines(const struct program *program, const uint8_t *copy)
{
    FOR_EACH(site, program->sites)
    if (site->punned_distance)
        assemble_far_jump(&(struct assembler){.next = trampoline_address(program, site)},
                          site_destination(program, copy, site));
    FOR_EACH(page, program->trampoline_pages)
    if (!code_memory_seal(page->address, os_page_size()))
        return false;
    return true;
}

static void patch_site(const struct program *program, const uint8_t *copy, const struct site *site)
{
    uint32_t long_jump = site->offset;
    if (site->punned_distance || site->island != NOWHERE) {
        uint8_t bytes[LONG_JUMP_SIZE];
        memcpy(program->base + site->offset, bytes, site_indirect_bytes(site, bytes));
        long_jump = site->island;
    }
    if (!site->punned_distance)
        assemble_jump(&(struct assembler){.next = program->base + long_jump},
                      site_destination(program, copy, site));
}

static void patch_call(const struct program *program, const uint8_t *copy, const struct block *block)
{
    bool is_counted_here = block->call_form == CALL_STAYS && block->counter != NOWHERE;
    const uint8_t *target = is_counted_here ? copy + block->copy + LONG_JUMP_SIZE
                                            : copy_destination(program, copy, block_target(program, block));
    assemble_distance(&(struct assembler){.next = program->base + block->end - sizeof(int32_t)}, target);
}

static void patch_table(const struct program *program, const uint8_t *copy, const struct jump_table *table)
{
    uint8_t *start = program->base + table->start;
    for (uint32_t i = 0; i < table->redirected; i++) {
        uint8_t *entry = start + i * sizeof(int32_t);
        const struct block *block = copy_find_block(program, (int64_t)table->start + read_int32(entry));
        if (block && program->marks[block->start] & MARK_CASE)
            assemble_int32(&(struct assembler){.next = entry},
                           (int64_t)((uintptr_t)copy + block->copy - (uintptr_t)start));
    }
}

/* Comes before patch_table, which then finds these entries leading out of the module and leaves them. */
static void patch_counted_case(const struct program *program, const uint8_t *copy,
                               const struct case_edge *edge)
{
    const struct jump_table *table = &program->tables.items[edge->table];
    uint8_t *start = program->base + table->start;
    for (uint8_t *entry = start; entry < start + table->redirected * sizeof(int32_t);
         entry += sizeof(int32_t))
        if ((int64_t)table->start + read_int32(entry) == program->blocks.items[edge->to].start)
            assemble_int32(&(struct assembler){.next = entry},
                           (int64_t)((uintptr_t)copy + edge->copy - (uintptr_t)start));
}

void patches_apply(const struct program *program, const uint8_t *copy)
{
    FOR_EACH(edge, program->cases)
    if (edge->counter != NOWHERE && edge->table != NOWHERE)
        patch_counted_case(program, copy, edge);
    FOR_EACH(table, program->tables)
    if (function_is_rewritten(program, &program->functions.items[table->function]))
        patch_table(program, copy, table);
    FOR_EACH(block, program->blocks)
    if (block->last_kind == KIND_CALL && block->call_form != CALL_EMULATED &&
        function_is_rewritten(program, block_function(program, block)))
        patch_call(program, copy, block);
    FOR_EACH(site, program->sites)
    patch_site(program, copy, site);
}
