#include "preload/rewrite/analysis.h"

bool analysis_run(struct program *program)
{
    static void (*const steps[])(struct program *) = {
        unwind_table_read, scan_code,     scan_data,    groups_join,    jump_tables_find,
        label_tables_find, groups_settle, blocks_build, placement_plan, counter_plan_make,
    };
    for (size_t i = 0; i < sizeof steps / sizeof *steps && program_is_sound(program); i++)
        steps[i](program);
    return program_is_sound(program);
}
