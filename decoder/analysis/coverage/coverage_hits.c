#include "decoder/analysis/coverage/coverage_hits.h"

#include "decoder/analysis/coverage/coverage_narrow.h"

static void reduce_file(struct coverage_file *file)
{
    for (guint i = 0; i < file->lines->len; i++) {
        struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        line->count = line->count > 0;
        line->branch_count = 0;
    }
    for (guint i = 0; i < file->functions->len; i++) {
        struct coverage_function *function = &g_array_index(file->functions, struct coverage_function, i);
        /* A server's loop that was entered before a reset is no dead code. */
        file->functions_run += function->count == 0 && function->lines_run > 0;
        function->count = function->count > 0 || function->lines_run > 0;
    }
}

void coverage_reduce_to_hits(struct coverage_profile *profile, struct problems *problems)
{
    profile->has_only_hits = true;
    for (guint i = 0; i < profile->files->len; i++)
        reduce_file(&g_array_index(profile->files, struct coverage_file, i));
    coverage_profile_add_up(profile);
    if (profile->tag == COVERAGE_CALLS)
        problems_add_note(problems,
                          "Hits know the call sites only of functions that were entered, so the share of "
                          "calls that ran is too high.");
}
