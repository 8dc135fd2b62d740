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
