/* The tracefile format of lcov's geninfo(1). It has no escapes, and no place for code without a source. */
#include "decoder/report/export/coverage_export.h"

#include <inttypes.h>

#include "decoder/base/text.h"

/* genhtml demangles on request. A comma would end the name, and a name must be unique in its file. */
static const char *unique_name(const struct coverage_function *function, GHashTable *taken)
{
    g_autofree char *plain = text_printable(function->symbol ? function->symbol : function->name);
    char *name = g_strdup(g_strdelimit(plain, ",", ';'));
    for (unsigned copy = 2; g_hash_table_contains(taken, name); copy++) {
        g_free(name);
        name = g_strdup_printf("%s.%u", plain, copy);
    }
    g_hash_table_add(taken, name);
    return name;
}

static void write_functions(FILE *out, const struct coverage_file *file)
{
    const struct coverage_function *functions = (const struct coverage_function *)file->functions->data;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree const char **names = g_new(const char *, file->functions->len + 1);
    size_t count = file->functions->len;
    for (size_t i = 0; i < count; i++) {
        names[i] = unique_name(&functions[i], taken);
        fprintf(out, "FN:%" PRIu32 ",%s\n", MAX(functions[i].line, 1), names[i]);
    }
    for (size_t i = 0; i < count; i++)
        fprintf(out, "FNDA:%" PRIu64 ",%s\n", functions[i].count, names[i]);
    fprintf(out, "FNF:%zu\nFNH:%zu\n", count, file->functions_run);
}

void coverage_write_lcov(FILE *out, const struct coverage_profile *profile)
{
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        if (!file->path)
            continue;
        g_autofree char *path = text_printable(file->full_path);
        fprintf(out, "TN:\nSF:%s\n", path);
        write_functions(out, file);
        for (size_t k = 0; k < file->lines->len; k++) {
            const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, k);
            fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->line, line->count);
        }
        fprintf(out, "LF:%u\nLH:%zu\nend_of_record\n", file->lines->len, file->lines_run);
    }
}
