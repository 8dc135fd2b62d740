/* What --functions leaves out is not copied, unless its blocks are counted or it catches: only a landing pad
 * can tell when an exception has ended a chosen call. */
#include "preload/rewrite/analysis/analysis.h"
#include "recorder/calls/function_choice.h"

void left_out_mark(struct program *program)
{
    bool needs_copy = program->counts || !program->traces_calls;
    FOR_EACH(function, program->functions)
    {
        function->is_left_out =
            !function_is_chosen(SETTING_FUNCTIONS, (uintptr_t)program->base + function->start);
        needs_copy |= !function->is_left_out || function->catches;
    }
    if (!needs_copy)
        program->refusal = REFUSAL_LEFT_OUT;
}

void left_out_refuse(struct program *program)
{
    FOR_EACH(function, program->functions)
    {
        struct function *owner = function_owner(program, function);
        owner->is_left_out &= function->is_left_out || function->is_split_part;
        owner->catches |= function->catches;
    }
    tail_neighbours_find(program);
    FOR_EACH(function, program->functions)
    if (function->is_left_out && !function->catches && !function->continues_calls &&
        !function->checks_returns && !program->counts)
        function_refuse(function, REFUSAL_LEFT_OUT);
}
