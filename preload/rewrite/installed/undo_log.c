#include "preload/rewrite/installed/undo_log.h"

static void save(struct undo_log *log, const struct program *program, const struct function *function,
                 uint32_t offset, uint32_t size, bool can_hold_threads)
{
    struct saved_bytes saved = {offset, size, function->owner, can_hold_threads, {0}};
    memcpy(saved.bytes, program->base + offset, size);
    if (LIST_RESERVE(log->saved, 1))
        log->saved.items[log->saved.count++] = saved;
}

static void note_long_jump(struct undo_log *log, const struct program *program,
                           const struct function *function, uint32_t jump)
{
    for (uint32_t offset = jump; offset < jump + LONG_JUMP_SIZE; offset++) {
        if (offset >= function->start && offset < function->end)
            continue;
        const struct function *lender = program_function_at(program, offset);
        LIST_ADD(log->borrowed, offset, function->owner, lender ? lender->owner : NOWHERE);
    }
}

static bool is_under_punned_jump(const struct program *program, const struct site *site)
{
    for (const struct site *earlier = site;
         earlier-- > program->sites.items && earlier->offset + LONG_JUMP_SIZE > site->offset;)
        if (earlier->punned_distance)
            return true;
    return false;
}

static void save_site(struct undo_log *log, const struct program *program, const struct site *site)
{
    const struct function *function = block_function(program, &program->blocks.items[site->block]);
    bool has_island = !site->punned_distance && site->island != NOWHERE;
    uint32_t jump = has_island ? site->island : site->offset;
    if (has_island) {
        save(log, program, function, site->offset, SHORT_JUMP_SIZE, !is_under_punned_jump(program, site));
        if (site->offset + SHORT_JUMP_SIZE > function->end)
            note_long_jump(log, program, function, site->offset);
    }
    save(log, program, function, jump, site->punned_distance ? site->free_size : LONG_JUMP_SIZE, false);
    note_long_jump(log, program, function, jump);
}

bool undo_log_fill(struct undo_log *log, const struct program *program)
{
    FOR_EACH(function, program->functions)
    {
        bool is_rewritten = function_is_rewritten(program, function);
        LIST_ADD(log->functions, function->start, function->end, function->owner,
                 is_rewritten && !function->is_split_part ? function->copy : NOWHERE,
                 .state = is_rewritten ? GROUP_REWRITTEN : GROUP_LEFT_ALONE);
    }
    FOR_EACH(table, program->tables)
    {
        const struct function *user = &program->functions.items[table->function];
        for (uint32_t i = 0; i < table->redirected && function_is_rewritten(program, user); i++)
            save(log, program, user, table->start + i * sizeof(int32_t), sizeof(int32_t), false);
    }
    FOR_EACH(block, program->blocks)
    if (block->last_kind == KIND_CALL && block->call_form != CALL_EMULATED &&
        function_is_rewritten(program, block_function(program, block)))
        save(log, program, block_function(program, block), block->end - sizeof(int32_t), sizeof(int32_t),
             false);
    FOR_EACH(site, program->sites)
    save_site(log, program, site);
    return !log->functions.memory.failed && !log->saved.memory.failed && !log->borrowed.memory.failed;
}

void undo_log_note_entries(struct undo_log *log, const struct program *program)
{
    FOR_EACH(function, log->functions)
    if (function->entry != NOWHERE && function->end - function->start >= LONG_JUMP_SIZE)
        memcpy(function->patched_entry, program->base + function->start, LONG_JUMP_SIZE);
}

void undo_log_deinit(struct undo_log *log)
{
    LIST_FREE(log->functions);
    LIST_FREE(log->saved);
    LIST_FREE(log->borrowed);
    *log = (struct undo_log){0};
}
