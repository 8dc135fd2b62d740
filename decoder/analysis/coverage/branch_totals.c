#include "decoder/analysis/coverage/branch_totals.h"

struct branch_total branch_total_of_line(const struct coverage_line *line)
{
    struct branch_total total = {.all = line->branch_count};
    for (uint32_t i = 0; i < line->branch_count; i++)
        total.taken += line->branches[i] > 0;
    return total;
}

struct branch_total branch_total_of_function(const struct coverage_file *file,
                                             const struct coverage_function *function)
{
    size_t index = function - (const struct coverage_function *)file->functions->data;
    struct branch_total total = {0};
    for (size_t i = 0, left = function->lines; left > 0 && i < file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        if (line->function == index) {
            branch_total_add(&total, branch_total_of_line(line));
            left--;
        }
    }
    return total;
}

struct branch_total branch_total_of_file(const struct coverage_file *file)
{
    struct branch_total total = {0};
    for (size_t i = 0; i < file->lines->len; i++)
        branch_total_add(&total, branch_total_of_line(&g_array_index(file->lines, struct coverage_line, i)));
    return total;
}

struct branch_total branch_total_of_profile(const struct coverage_profile *profile)
{
    struct branch_total total = {0};
    for (size_t i = 0; i < profile->files->len; i++)
        branch_total_add(&total,
                         branch_total_of_file(&g_array_index(profile->files, struct coverage_file, i)));
    return total;
}

const char *branch_caveat(const struct coverage_profile *profile)
{
    const struct profile_branches *branches = &profile->branches;
    if (profile->tag != COVERAGE_STATEMENTS)
        return NULL;
    if (branches->were_not_recorded)
        return profile->has_only_hits ? "No counts or branches: `hits` tells only whether code ran."
                                      : "No branches: they are not in a recording made by libtrace 1.0.";
    if (branches->has_optimised_code)
        return branches->are_known
                   ? "The branches of optimised code are left out. Build all of it with -O0 to count them."
                   : "No branches: the code is optimised. Build it with -O0 to count them.";
    return branches->lacks_sources ? "Where a source was not found, some branches may be the compiler's own."
                                   : NULL;
}
