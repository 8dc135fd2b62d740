#include "preload/rewrite/installed/undo_log.h"

static void save(struct undo_log *log, const struct program *program, const struct function *function,
                 uint32_t place, uint32_t size, bool can_hold_threads)
{
    struct saved_bytes saved = {place, size, function->owner, can_hold_threads, {0}};
    memcpy(saved.bytes, program->base + place, size);
    if (LIST_RESERVE(log->saved, 1))
        log->saved.items[log->saved.count++] = saved;
}

static void note_long_jump(struct undo_log *log, const struct program *program,
                           const struct function *function, uint32_t jump)
{
    for (uint32_t place = jump; place < jump + LONG_JUMP_SIZE; place++) {
        if (place >= function->start && place < function->end)
            continue;
        const struct function *lender = program_function_at(program, place);
        LIST_ADD(log->borrowed, place, function->owner, lender ? lender->owner : NOWHERE);
    }
}

static bool is_under_relay(const struct program *program, const struct site *site)
{
    for (const struct site *earlier = site;
         earlier-- > program->sites.items && earlier->place + LONG_JUMP_SIZE > site->place;)
        if (earlier->relay_distance)
            return true;
    return false;
}

static void save_site(struct undo_log *log, const struct program *program, const struct site *site)
{
    const struct function *function = block_function(program, &program->blocks.items[site->block]);
    bool has_island = !site->relay_distance && site->island != NOWHERE;
    uint32_t jump = has_island ? site->island : site->place;
    if (has_island) {
        save(log, program, function, site->place, SHORT_JUMP_SIZE, !is_under_relay(program, site));
        if (site->place + SHORT_JUMP_SIZE > function->end)
            note_long_jump(log, program, function, site->place);
    }
    save(log, program, function, jump, site->relay_distance ? site->room : LONG_JUMP_SIZE, false);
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
