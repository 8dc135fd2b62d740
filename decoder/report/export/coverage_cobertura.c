/* Cobertura's XML, by its coverage-04.dtd: a package is a folder, a class is a file. */
#include "decoder/report/export/coverage_export.h"

#include <inttypes.h>

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/base/text.h"

static void write_text(FILE *out, const char *text)
{
    g_autofree char *printable = text_printable(text);
    for (const char *next = printable; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (character < 0x80 && strchr("<>&\"'", (int)character))
            fprintf(out, "&#%u;", character);
        else if (character == 0xfffe || character == 0xffff) /* not allowed in XML */
            fputs("\ufffd", out);
        else
            fwrite(next, 1, g_utf8_skip[(uint8_t)*next], out);
    }
}

static void write_attribute(FILE *out, const char *name, const char *text)
{
    fprintf(out, " %s=\"", name);
    write_text(out, text);
    fputc('"', out);
}

static void write_rate(FILE *out, const char *name, size_t part, size_t all)
{
    char rate[G_ASCII_DTOSTR_BUF_SIZE];
    write_attribute(out, name, g_ascii_formatd(rate, sizeof rate, "%.6f", all ? (double)part / all : 1));
}

/* The format has no way to say that branches are not known. A rate of 0 passes no gate. */
static void write_rates(FILE *out, const struct coverage_profile *profile, size_t run, size_t all,
                        struct branch_total branches)
{
    write_rate(out, "line-rate", run, all);
    if (profile->branches.are_known)
        write_rate(out, "branch-rate", branches.taken, branches.all);
    else
        write_attribute(out, "branch-rate", "0");
    write_attribute(out, "complexity", "0");
}

static void write_line(FILE *out, const struct coverage_line *line)
{
    struct branch_total total = branch_total_of_line(line);
    fprintf(out, "<line number=\"%" PRIu32 "\" hits=\"%" PRIu64 "\"", line->line, line->count);
    if (total.all)
        fprintf(out, " branch=\"true\" condition-coverage=\"%zu%% (%zu/%zu)\"/>\n",
                100 * total.taken / total.all, total.taken, total.all);
    else
        fputs(" branch=\"false\"/>\n", out);
}

static void write_method(FILE *out, const struct coverage_profile *profile, const struct coverage_file *file,
                         uint32_t index)
{
    const struct coverage_function *function =
        &g_array_index(file->functions, struct coverage_function, index);
    fputs("<method", out);
    write_attribute(out, "name", function->name);
    fprintf(out, " signature=\":%" PRIu32 "\"", function->line);
    write_rates(out, profile, function->lines ? function->lines_run : function->count > 0,
                MAX(function->lines, 1), branch_total_of_function(file, function));
    fputs("><lines>\n", out);
    for (size_t i = 0, left = function->lines; left > 0 && i < file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        if (line->function == index) {
            write_line(out, line);
            left--;
        }
    }
    fputs("</lines></method>\n", out);
}

static void write_class(FILE *out, const struct coverage_profile *profile, const struct coverage_file *file,
                        const char *relative_path)
{
    fputs("<class", out);
    write_attribute(out, "name", relative_path);
    write_attribute(out, "filename", relative_path);
    write_rates(out, profile, file->lines_run, file->lines->len, branch_total_of_file(file));
    fputs(">\n<methods>\n", out);
    for (uint32_t i = 0; i < file->functions->len; i++)
        write_method(out, profile, file, i);
    fputs("</methods>\n<lines>\n", out);
    for (size_t i = 0; i < file->lines->len; i++)
        write_line(out, &g_array_index(file->lines, struct coverage_line, i));
    fputs("</lines>\n</class>\n", out);
}

static bool is_below(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '/' || strcmp(folder, "/") == 0);
}

static const char *below(const char *path, const char *root)
{
    return is_below(path, root) ? path + strlen(root) + (strcmp(root, "/") != 0) : path;
}

/* CI services match paths against the repository's root, which is where a job runs. Without a project, and
 * if no file is below the current directory, the root is the folder that holds them all. */
static char *choose_root(const struct coverage_profile *profile)
{
    if (profile->project)
        return g_strdup(profile->project);
    g_autofree char *current = g_get_current_dir(), *common = NULL;
    for (size_t i = 0; i < profile->files->len; i++) {
        const char *path = g_array_index(profile->files, struct coverage_file, i).full_path;
        if (!path || path[0] != '/')
            continue;
        if (is_below(path, current))
            return g_steal_pointer(&current);
        while (!common || !is_below(path, common)) {
            g_autofree char *child = common;
            common = g_path_get_dirname(child ? child : path);
        }
    }
    return common ? g_steal_pointer(&common) : g_steal_pointer(&current);
}

static void write_package(FILE *out, const struct coverage_profile *profile, const char *folder,
                          const GPtrArray *files, const char *root)
{
    size_t lines = 0, lines_run = 0;
    struct branch_total branches = {0};
    for (size_t i = 0; i < files->len; i++) {
        const struct coverage_file *file = files->pdata[i];
        lines += file->lines->len;
        lines_run += file->lines_run;
        branch_total_add(&branches, branch_total_of_file(file));
    }
    fputs("<package", out);
    write_attribute(out, "name", folder);
    write_rates(out, profile, lines_run, lines, branches);
    fputs(">\n<classes>\n", out);
    for (size_t i = 0; i < files->len; i++) {
        const struct coverage_file *file = files->pdata[i];
        write_class(out, profile, file, below(file->full_path, root));
    }
    fputs("</classes>\n</package>\n", out);
}

static void write_packages(FILE *out, const struct coverage_profile *profile, const char *root)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) packages =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < profile->files->len; i++) {
        struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        if (!file->path)
            continue;
        g_autofree char *folder = g_path_get_dirname(below(file->full_path, root));
        GPtrArray *files = g_hash_table_lookup(packages, folder);
        if (!files) {
            g_hash_table_insert(packages, folder, files = g_ptr_array_new());
            g_ptr_array_add(folders, g_steal_pointer(&folder));
        }
        g_ptr_array_add(files, file);
    }
    for (size_t i = 0; i < folders->len; i++)
        write_package(out, profile, folders->pdata[i], g_hash_table_lookup(packages, folders->pdata[i]),
                      root);
}

void coverage_write_cobertura(FILE *out, const struct coverage_profile *profile, uint64_t start_wall_ns)
{
    g_autofree char *root = choose_root(profile);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage", out);
    struct branch_total branches = branch_total_of_profile(profile);
    write_rates(out, profile, profile->lines_run, profile->lines, branches);
    fprintf(out,
            " lines-covered=\"%zu\" lines-valid=\"%zu\" branches-covered=\"%zu\" branches-valid=\"%zu\" "
            "version=\"libtrace " LIBTRACE_VERSION "\" timestamp=\"%" PRIu64 "\">\n<sources><source>",
            profile->lines_run, profile->lines, branches.taken, branches.all, start_wall_ns / 1000000);
    write_text(out, root);
    fputs("</source></sources>\n<packages>\n", out);
    write_packages(out, profile, root);
    fputs("</packages>\n</coverage>\n", out);
}
