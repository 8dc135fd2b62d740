/* The tracefile format of lcov's geninfo(1). It has no escapes, and no place for code without a source. */
#include "decoder/report/export/coverage_export.h"

#include <inttypes.h>

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/base/text.h"
#include "decoder/report/export/lcov_layout.h"

/* genhtml demangles on request. But lcov 2 gives the lines of a function with "{lambda(" in its name to the
 * function before it, so no name may demangle to that. */
static char *spelling(const struct coverage_function *function)
{
    if (function->symbol && !g_regex_match_simple("^_Z.*Ul.+E\\d*_", function->symbol, G_REGEX_RAW, 0))
        return text_printable(function->symbol);
    g_autoptr(GString) name = g_string_new(function->name);
    g_string_replace(name, "{lambda(", "{lambda (", 0);
    return text_printable(name->str);
}

/* A comma would end the name, and a name must be unique in its file. */
static const char *unique_name(const struct coverage_function *function, GHashTable *taken)
{
    g_autofree char *plain = spelling(function);
    char *name = g_strdup(g_strdelimit(plain, ",", ';'));
    for (unsigned copy = 2; g_hash_table_contains(taken, name); copy++) {
        g_free(name);
        name = g_strdup_printf("%s.%u", plain, copy);
    }
    g_hash_table_add(taken, name);
    return name;
}

static void write_functions(FILE *out, const struct coverage_file *file, const uint32_t *starts)
{
    const struct coverage_function *functions = (const struct coverage_function *)file->functions->data;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree const char **names = g_new(const char *, file->functions->len + 1);
    size_t count = file->functions->len, found = 0, run = 0;
    for (size_t i = 0; i < count; i++) {
        names[i] = unique_name(&functions[i], taken);
        if (starts[i])
            fprintf(out, "FN:%" PRIu32 ",%s\n", starts[i], names[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!starts[i])
            continue;
        fprintf(out, "FNDA:%" PRIu64 ",%s\n", functions[i].count, names[i]);
        found++;
        run += functions[i].count > 0;
    }
    fprintf(out, "FNF:%zu\nFNH:%zu\n", found, run);
}

/* lcov 2 rejects the whole file for a line that ran and took no branch, as when a call in its condition
 * throws. */
static bool contradicts_its_line(const struct coverage_line *line)
{
    return line->branch_count > 0 && (line->count > 0) != (branch_total_of_line(line).taken > 0);
}

/* "-" says that the condition was never reached. Returns how many branches were left out. */
static size_t write_branches(FILE *out, const struct coverage_file *file)
{
    struct branch_total total = {0};
    for (size_t i = 0; i < file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        if (contradicts_its_line(line))
            continue;
        branch_total_add(&total, branch_total_of_line(line));
        for (uint32_t k = 0; k < line->branch_count; k++) {
            fprintf(out, "BRDA:%" PRIu32 ",0,%" PRIu32 ",", line->line, k);
            if (line->count > 0)
                fprintf(out, "%" PRIu64 "\n", line->branches[k]);
            else
                fputs("-\n", out);
        }
    }
    if (total.all > 0)
        fprintf(out, "BRF:%zu\nBRH:%zu\n", total.all, total.taken);
    return branch_total_of_file(file).all - total.all;
}

static void write_lines(FILE *out, const GArray *lines)
{
    size_t run = 0;
    for (size_t i = 0; i < lines->len; i++) {
        const struct coverage_line *line = &g_array_index(lines, struct coverage_line, i);
        fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->line, line->count);
        run += line->count > 0;
    }
    fprintf(out, "LF:%u\nLH:%zu\n", lines->len, run);
}

void coverage_write_lcov(FILE *out, const struct coverage_profile *profile, struct problems *problems)
{
    size_t left_out = 0;
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        if (!file->path)
            continue;
        g_autofree char *path = text_printable(profile->project ? file->path : file->full_path);
        fprintf(out, "TN:\nSF:%s\n", path);
        struct lcov_layout layout;
        lcov_layout_init(&layout, file);
        write_functions(out, file, layout.starts);
        left_out += write_branches(out, file);
        write_lines(out, layout.lines);
        lcov_layout_deinit(&layout);
        fputs("end_of_record\n", out);
    }
    if (left_out > 0)
        problems_add_note(
            problems,
            "%zu branches are left out, as lcov 2 rejects a line that ran but took none of its branches.",
            left_out);
}
