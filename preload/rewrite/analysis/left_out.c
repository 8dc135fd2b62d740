/* What --functions leaves out is not copied, unless its blocks are counted or it catches: only a landing pad
 * can tell when an exception has ended a chosen call. */
#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/instructions/assembler.h"
#include "recorder/calls/function_choice.h"

enum { ROOM_SIZE = 32 };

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

/* A chosen function that is shorter than a jump, with no filling after it, needs an island in the code
 * before. */
static void find_room_for_jumps(struct program *program)
{
    struct function *first = program->functions.items, *last = first + program->functions.count - 1;
    FOR_EACH(function, program->functions)
    {
        uint32_t end = function == last ? function->end : function[1].start;
        if (function->is_left_out || end - function->start >= LONG_JUMP_SIZE)
            continue;
        for (struct function *before = function;
             before > first && function->start - before->start < ROOM_SIZE;)
            function_owner(program, --before)->gives_room = true;
    }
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
    find_room_for_jumps(program);
    FOR_EACH(function, program->functions)
    if (function->is_left_out && !function->catches && !function->gives_room && !function->continues_calls &&
        !function->checks_returns && !program->counts)
        function_refuse(function, REFUSAL_LEFT_OUT);
}
