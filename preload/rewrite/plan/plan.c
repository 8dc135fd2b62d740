#include "preload/rewrite/plan/plan.h"

bool plan_make(struct program *program)
{
    if (program_is_sound(program))
        placement_plan(program);
    if (program_is_sound(program) && program->counts)
        counter_plan_make(program);
    return program_is_sound(program);
}
