#include "decoder/analysis/coverage/coverage_narrow.h"

static void narrow_lines(struct coverage_file *file, line_test *keeps, const void *context)
{
    struct coverage_line *lines = (struct coverage_line *)file->lines->data;
    size_t kept = 0;
    for (size_t i = 0; i < file->lines->len; i++) {
        if (keeps(context, lines[i].line)) {
            lines[kept++] = lines[i];
            continue;
        }
        file->lines_run -= lines[i].count > 0;
        if (lines[i].function == COVERAGE_NO_FUNCTION)
            continue;
        struct coverage_function *owner =
            &g_array_index(file->functions, struct coverage_function, lines[i].function);
        owner->lines--;
        owner->lines_run -= lines[i].count > 0;
    }
    g_array_set_size(file->lines, kept);
}

size_t coverage_file_narrow(struct coverage_file *file, line_test *keeps_line, line_test *keeps_function,
                            const void *context)
{
    struct coverage_function *functions = (struct coverage_function *)file->functions->data;
    size_t line_count = file->lines->len, kept = 0;
    g_autofree bool *had_lines = g_new(bool, file->functions->len + 1);
    for (size_t i = 0; i < file->functions->len; i++)
        had_lines[i] = functions[i].lines > 0;
    narrow_lines(file, keeps_line, context);

    g_autofree uint32_t *new_index = g_new(uint32_t, file->functions->len + 1);
    for (size_t i = 0; i < file->functions->len; i++) {
        bool stays = had_lines[i] ? functions[i].lines > 0 : keeps_line(context, functions[i].line);
        stays = stays && (!keeps_function || keeps_function(context, functions[i].line));
        file->functions_run -= !stays && functions[i].count > 0;
        new_index[i] = stays ? kept : COVERAGE_NO_FUNCTION;
        if (stays)
            functions[kept++] = functions[i];
    }
    g_array_set_size(file->functions, kept);
    for (size_t i = 0; i < file->lines->len; i++) {
        struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        if (line->function != COVERAGE_NO_FUNCTION)
            line->function = new_index[line->function];
    }
    return line_count - file->lines->len;
}

static void drop_empty_files(GArray *array)
{
    struct coverage_file *files = (struct coverage_file *)array->data;
    size_t kept = 0;
    for (size_t i = 0; i < array->len; i++) {
        if (files[i].lines->len > 0 || files[i].functions->len > 0) {
            files[kept++] = files[i];
        } else {
            g_array_unref(files[i].lines);
            g_array_unref(files[i].functions);
        }
    }
    g_array_set_size(array, kept);
}

/* Functions without a source count only where there is nothing else, as no export has a place for them. */
void coverage_profile_add_up(struct coverage_profile *profile)
{
    drop_empty_files(profile->files);
    const struct coverage_file *files = (const struct coverage_file *)profile->files->data;
    profile->lines = profile->lines_run = profile->functions = profile->functions_run = 0;
    for (size_t i = 0, count = profile->files->len; i < count; i++) {
        if (!files[i].path && files[count - 1].path)
            continue;
        profile->lines += files[i].lines->len;
        profile->lines_run += files[i].lines_run;
        profile->functions += files[i].functions->len;
        profile->functions_run += files[i].functions_run;
    }
}
