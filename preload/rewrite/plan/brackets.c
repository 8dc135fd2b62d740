/* Decides which calls and jumps get hooks at their own site.
 *
 * A library call has one before it and one where it returns. A function that leaves by a tail call into code
 * that is not measured returns straight to its caller, so only there can its end be seen: it stays open, and
 * each call that may lead to such a function is followed by a check. */
#include "preload/rewrite/plan/imports.h"
#include "preload/rewrite/plan/plan.h"
#include "preload/rewrite/plan/providers.h"

static bool is_tail_call(const struct program *program, const struct block *block)
{
    if (block->last_kind == KIND_INDIRECT_JUMP)
        return !function_owner(program, block_function(program, block))->has_table || !block->adds_target;
    return kind_is_direct_jump(block->last_kind) && block->taken == NOWHERE;
}

static struct import *resolved_import(struct program *program, const struct block *block)
{
    struct import *import = imports_of_block(program, block);
    if (import)
        providers_resolve(program, import);
    return import;
}

struct function *brackets_callee(const struct program *program, const struct block *block)
{
    const struct import *import = imports_of_block(program, block);
    bool is_direct = block->last_kind == KIND_CALL || kind_is_direct_jump(block->last_kind);
    const struct block *first = import      ? blocks_find(program, program_offset(program, import->entry))
                                : is_direct ? blocks_find(program, (uint64_t)block_target(program, block))
                                            : NULL;
    struct function *callee = first ? function_owner(program, block_function(program, first)) : NULL;
    return callee && !callee->refusal ? callee : NULL;
}

static void choose_for_tail_call(struct program *program, struct block *block, struct function *owner)
{
    const struct import *import = resolved_import(program, block);
    const struct function *callee = brackets_callee(program, block);
    bool has_hooks = function_has_hooks(program, owner);
    bool is_seen =
        (import && import->is_instrumentation) ||
        (callee && (function_has_hooks(program, callee) || (!has_hooks && callee->continues_calls)));
    block->bracket = !is_seen && (has_hooks || owner->continues_calls) ? BRACKET_TAIL : BRACKET_NONE;
    owner->may_leave_open |= !callee && !is_seen;
}

/* A tail call passes the callee's open call on to the caller's caller. */
static void spread_open_calls(struct program *program)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH(block, program->blocks)
        {
            struct function *owner = function_owner(program, block_function(program, block));
            if (owner->may_leave_open || !is_tail_call(program, block))
                continue;
            const struct function *callee = brackets_callee(program, block);
            owner->may_leave_open = block->bracket || (callee && callee->may_leave_open);
            changed |= owner->may_leave_open;
        }
    }
}

static enum bracket bracket_of_call(const struct program *program, const struct block *block,
                                    const struct import *import)
{
    if (!program->traces_library_calls || !function_has_hooks(program, block_function(program, block)))
        return BRACKET_NONE;
    if (!import)
        return block->last_kind == KIND_INDIRECT_CALL ? BRACKET_OPEN : BRACKET_NONE;
    if (!import->key)
        return BRACKET_NONE;
    bool is_also_reached =
        import->returns_twice || (block->has_next && program->marks[block->end] & MARK_LABEL);
    return is_also_reached ? BRACKET_OPEN : BRACKET_PAIR;
}

static void choose_for_call(struct program *program, struct block *block)
{
    const struct import *import = resolved_import(program, block);
    const struct function *callee = brackets_callee(program, block);
    block->bracket = bracket_of_call(program, block, import);
    bool may_leave_open = callee ? callee->may_leave_open : !import || import->may_be_measured;
    /* A landing pad follows only a call that does not return. */
    block->has_return_hook =
        (block->bracket || may_leave_open) && block->has_next && !(program->marks[block->end] & MARK_LANDING);
}

void brackets_plan(struct program *program)
{
    if (!program->traces_calls)
        return;
    if (program->traces_library_calls && !program->first_import)
        providers_name_pointers(program);
    imports_read(program);
    FOR_EACH(block, program->blocks)
    if (is_tail_call(program, block))
        choose_for_tail_call(program, block, function_owner(program, block_function(program, block)));
    spread_open_calls(program);
    FOR_EACH(block, program->blocks)
    if (kind_is_call(block->last_kind))
        choose_for_call(program, block);
}
