/* Tells split parts from functions, and jumps within a function from tail calls, with no symbols. */
#include "preload/rewrite/analysis/analysis.h"

struct function *groups_leader(struct program *program, struct function *function)
{
    while (function_owner(program, function) != function) {
        function->owner = function_owner(program, function)->owner;
        function = function_owner(program, function);
    }
    return function;
}

static void join(struct program *program, struct function *a, struct function *b)
{
    struct function *leader = groups_leader(program, a), *other = groups_leader(program, b);
    if (leader == other)
        return;
    if (leader->is_split_part) {
        struct function *part = leader;
        leader = other;
        other = part;
    }
    other->owner = leader->owner;
    leader->table_registers |= other->table_registers;
    leader->jumps_indirectly |= other->jumps_indirectly;
}

/* The cold part of a function without a frame looks like a function. But its unwind entry comes next, and
 * nothing else knows of it. */
static bool may_be_part_of(const struct program *program, const struct function *part,
                           const struct function *function)
{
    return function->unwind_entry_end == part->unwind_entry &&
           !(program->marks[part->start] & (MARK_CALLED | MARK_REFERRED));
}

/* Looks for the addressing bytes of a negative offset from rsp, wherever they stand. */
static bool may_use_red_zone(const struct program *program, const struct function *function)
{
    for (const uint8_t *code = program->code + function->start; code + 2 < program->code + function->end;
         code++)
        if ((code[0] & 0xc7) == 0x44 && (code[1] & 7) == REGISTER_STACK && (int8_t)code[2] < 0)
            return true;
    return false;
}

/* gcc puts a cold part before the hot code, and makes no conditional tail calls. Where a jump could be
 * either, it is a tail call only if the hooks of one can overwrite nothing that is still needed. */
static bool leads_to_own_part(const struct program *program, const struct reference *reference)
{
    const struct function *from = &program->functions.items[reference->from];
    const struct function *to = &program->functions.items[reference->to];
    return may_be_part_of(program, to, from) &&
           (reference->target != to->start ||
            (reference->kind == REFERENCE_BRANCH && to->start < from->start) ||
            (may_use_red_zone(program, from) && may_use_red_zone(program, to)));
}

void groups_join(struct program *program)
{
    FOR_EACH(reference, program->references)
    {
        if (reference->kind > REFERENCE_BRANCH)
            continue;
        struct function *from = &program->functions.items[reference->from];
        struct function *to = &program->functions.items[reference->to];
        bool is_inside = reference->target != to->start;
        if (!to->is_split_part && leads_to_own_part(program, reference))
            to->is_split_part = true;
        if (is_inside && may_be_part_of(program, from, to))
            from->is_split_part = true;
        if (is_inside || to->is_split_part) {
            program->marks[reference->target] |= MARK_LEADER;
            join(program, from, to);
        }
    }
}

/* A signal handler may compare the instruction pointer with such an instruction's address. */
static bool may_be_awaited(struct program *program, const struct reference *reference)
{
    struct instruction instruction =
        program_decode(program, reference->target, program->functions.items[reference->to].end);
    return program->may_handle_faults &&
           (instruction.may_fault || instruction.kind == KIND_TRAP || instruction.kind == KIND_SYSTEM_CALL ||
            instruction.kind == KIND_BREAKPOINT);
}

/* An address inside a function is understood only as the label of a computed goto or a switch. */
static void judge_address(struct program *program, const struct reference *reference)
{
    struct function *owner = groups_leader(program, &program->functions.items[reference->to]);
    uint8_t *marks = &program->marks[reference->target];
    bool is_from_data = reference->from == NOWHERE;
    bool is_own =
        !is_from_data && groups_leader(program, &program->functions.items[reference->from]) == owner;
    bool may_be_label = *marks & MARK_INSTRUCTION && (is_own || is_from_data);
    if (reference->kind == REFERENCE_GUESS) {
        if (!(*marks & MARK_INSTRUCTION))
            return;
        if (!may_be_label || !owner->jumps_indirectly) {
            if (is_own || may_be_awaited(program, reference))
                function_refuse(owner, REFUSAL_LOOKED_UP);
            return;
        }
    } else if (reference->kind == REFERENCE_EXPORT || !may_be_label || !owner->jumps_indirectly) {
        function_refuse(owner, REFUSAL_ENTERED_INSIDE);
        return;
    }
    *marks |= MARK_LABEL;
    owner->has_cases = true;
    owner->takes_label |= is_own;
}

static bool is_entered_badly(const struct program *program, const struct function *function)
{
    const uint8_t *marks = program->marks;
    uint8_t bad = function->is_split_part ? marks[function->start] & MARK_CALLED : 0;
    for (size_t offset = function->start + 1, end = function->end; offset < end; offset++)
        bad |= marks[offset] &
               (marks[offset] & MARK_INSTRUCTION ? MARK_CALLED : MARK_CALLED | MARK_LEADER | MARK_LANDING);
    return bad;
}

static void add_to_group(struct program *program, struct function *function)
{
    struct function *owner = groups_leader(program, function);
    function->owner = owner->owner;
    if (owner->is_split_part || is_entered_badly(program, function))
        function_refuse(function, REFUSAL_ENTERED_INSIDE);
    if (owner == function)
        return;
    function_refuse(owner, function->refusal);
    owner->has_cases |= function->has_cases;
    owner->has_table |= function->has_table;
    function->next_part = owner->next_part;
    owner->next_part = function_number(program, function);
}

void groups_finish(struct program *program)
{
    FOR_EACH(reference, program->references)
    if (reference->kind >= REFERENCE_ADDRESS)
        judge_address(program, reference);
    FOR_EACH_FUNCTION(function, program)
    add_to_group(program, function);
    FOR_EACH_FUNCTION(function, program)
    if (function_owner(program, function) == function && function->table_registers && !function->has_table)
        function_refuse(function, REFUSAL_UNKNOWN_JUMP);
}
