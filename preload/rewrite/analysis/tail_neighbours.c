/* A chosen function that ends in a tail call returns from other code, so some of what --functions leaves out
 * is copied all the same: what it jumps to, whose returns end its call; and where a jump leaves the module,
 * its direct callers. */
#include "preload/rewrite/analysis/analysis.h"

static struct function *owner_numbered(const struct program *program, uint32_t number)
{
    return function_owner(program, &program->functions.items[number]);
}

/* Until `visit` reports no more change. */
static void follow_tail_calls(struct program *program,
                              bool (*visit)(struct function *from, struct function *to))
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH(reference, program->references)
        if (reference->kind <= REFERENCE_BRANCH)
            changed |=
                visit(owner_numbered(program, reference->from), owner_numbered(program, reference->to));
    }
}

static bool continue_call(struct function *from, struct function *to)
{
    if (from->refusal || (from->is_left_out && !from->continues_calls) || !to->is_left_out ||
        to->continues_calls)
        return false;
    return to->continues_calls = true;
}

static bool pass_open_call(struct function *from, struct function *to)
{
    if (!to->jumps_out || from->jumps_out)
        return false;
    return from->jumps_out = true;
}

typedef void instruction_visitor(struct program *program, struct function *owner,
                                 struct instruction instruction, const struct function *target);

/* Visits a function's calls and jumps. The target is NULL unless it is a function that they name. */
static void visit_transfers(struct program *program, const struct function *function,
                            instruction_visitor *visit)
{
    const struct instruction *next = &program->instructions.items[function->first_instruction];
    for (uint32_t offset = function->start; offset < function->end; offset += next++->size) {
        if (next->kind < KIND_CALL || next->kind > KIND_INDIRECT_JUMP)
            continue;
        uint32_t target =
            next->operand == OPERAND_TARGET
                ? program_offset(program, program_target(program, *next, program->code + offset))
                : NOWHERE;
        visit(program, function_owner(program, function), *next, program_function_at(program, target));
    }
}

static void find_jump_out(struct program *program, struct function *owner, struct instruction instruction,
                          const struct function *target)
{
    (void)program;
    owner->jumps_out |= instruction.kind == KIND_INDIRECT_JUMP
                            ? !owner->has_cases || instruction.operand == OPERAND_MEMORY
                            : kind_is_direct_jump(instruction.kind) && !target;
}

static void find_caller(struct program *program, struct function *owner, struct instruction instruction,
                        const struct function *target)
{
    owner->checks_returns |=
        instruction.kind == KIND_CALL && target && function_owner(program, target)->jumps_out;
}

void tail_neighbours_find(struct program *program)
{
    bool has_left_out = false, has_jumps_out = false;
    FOR_EACH(function, program->functions)
    has_left_out |= function_owner(program, function)->is_left_out;
    if (!program->traces_calls || !has_left_out)
        return;
    follow_tail_calls(program, continue_call);
    FOR_EACH(function, program->functions)
    {
        const struct function *owner = function_owner(program, function);
        if (!owner->refusal && (!owner->is_left_out || owner->continues_calls))
            visit_transfers(program, function, find_jump_out);
        has_jumps_out |= owner->jumps_out;
    }
    follow_tail_calls(program, pass_open_call);
    FOR_EACH(function, program->functions)
    if (has_jumps_out && function_is_rewritten(program, function) &&
        function_owner(program, function)->is_left_out)
        visit_transfers(program, function, find_caller);
}
