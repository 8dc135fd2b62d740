#include "preload/rewrite/analysis/analysis.h"

#include "preload/sanitizer/runtime.h"

void analysis_refuse_sanitizer(struct program *program)
{
    struct code_range runtime = sanitizer_runtime_in(program->module).code;
    FOR_EACH(function, program->functions)
    if (code_range_holds(runtime, (uintptr_t)program->base + function->start))
        function_refuse(function, REFUSAL_SANITIZER);
}

bool analysis_run(struct program *program)
{
    static void (*const steps[])(struct program *) = {
        unwind_table_read, left_out_mark,     analysis_refuse_sanitizer, scan_code,
        scan_data,         probe_points_find, fault_handlers_find,       groups_join,
        jump_tables_find,  label_tables_find, fault_tables_find,         groups_finish,
        left_out_refuse,   blocks_build,      probe_points_keep,
    };
    while (program->steps_done < sizeof steps / sizeof *steps && program_is_sound(program)) {
        if (program_is_overdue(program))
            return false;
        steps[program->steps_done](program);
        if (steps[program->steps_done] != scan_code || program->functions_scanned == program->functions.count)
            program->steps_done++;
    }
    return program_is_sound(program);
}
