#include "decoder/report/coverage/folder_report.h"

#include "decoder/analysis/coverage/coverage_folders.h"
#include "decoder/base/units.h"
#include "decoder/report/coverage/coverage_report.h"
#include "decoder/report/source_text.h"

enum { BRIEF_ROWS = 12 };

static size_t depth_of(const struct coverage_folder *folder)
{
    size_t depth = strcmp(folder->path, ".") != 0;
    for (const char *next = folder->path; *next; next++)
        depth += *next == '/' && next[1];
    return depth;
}

/* The greatest depth down to which all folders fit, but at least that of the second row. */
static size_t deepest_shown(const GArray *folders, size_t limit)
{
    const struct coverage_folder *rows = (const struct coverage_folder *)folders->data;
    for (size_t depth = depth_of(&rows[folders->len > 1]);; depth++) {
        size_t count = 0;
        for (size_t i = 0; i < folders->len; i++)
            count += depth_of(&rows[i]) <= depth + 1;
        if (count > limit || count == folders->len)
            return depth + (count <= limit);
    }
}

static void add_row(struct table *table, const struct coverage_folder *folder, bool with_branches)
{
    table_add_cell(table, STYLE_PLAIN, "%s",
                   folder->lines ? units_percent(folder->lines_run, folder->lines).text : "");
    table_add_cell(table, STYLE_PLAIN, "%s", units_count(folder->lines).text);
    table_add_cell(table, STYLE_PLAIN, "%s", units_count(folder->lines - folder->lines_run).text);
    if (with_branches)
        table_add_cell(table, STYLE_PLAIN, "%zu/%zu", folder->branches.taken, folder->branches.all);
    table_add_cell(table, STYLE_PLAIN, "%zu/%zu", folder->functions_run, folder->functions);
    table_add_cell(table, STYLE_PLAIN, "%s", units_count(folder->files).text);
    source_add_position(table, folder->path, 0, NULL);
}

static void print_folders(const GArray *folders, size_t limit)
{
    const struct coverage_folder *rows = (const struct coverage_folder *)folders->data;
    bool with_branches = rows[0].branches.all > 0;
    terminal_newline();
    struct table *table = table_new();
    for (const char *const *heading = (const char *const[]){"ran", "lines", "missed", NULL}; *heading;
         heading++)
        table_add_column(table, *heading, COLUMN_NUMBER);
    if (with_branches)
        table_add_column(table, "branches", COLUMN_NUMBER);
    table_add_column(table, "functions", COLUMN_NUMBER);
    table_add_column(table, "files", COLUMN_NUMBER);
    table_add_column(table, "folder", COLUMN_PATH);
    size_t shown = 0, deepest = deepest_shown(folders, limit);
    for (size_t i = 0; i < folders->len && shown < limit; i++) {
        if (depth_of(&rows[i]) <= deepest) {
            add_row(table, &rows[i], with_branches);
            shown++;
        }
    }
    table_print(table);
    if (shown < folders->len)
        terminal_line(STYLE_DIM, "%s more folder%s; coverage --by folder --top 0 shows all.",
                      units_count(folders->len - shown).text, units_plural(folders->len - shown));
}

void folder_report_print(const struct coverage_profile *profile, size_t limit)
{
    g_autoptr(GArray) folders = coverage_folders(profile);
    if (folders->len > 0)
        print_folders(folders, limit);
}

void folder_report_print_brief(const struct coverage_profile *profile)
{
    g_autoptr(GArray) folders = profile->project ? coverage_folders(profile) : NULL;
    if (folders && folders->len > 1)
        print_folders(folders, BRIEF_ROWS);
}

void folder_report_json(struct json *json, const struct coverage_profile *profile)
{
    g_autoptr(GArray) folders = coverage_folders(profile);
    json_begin_array(json, "folders");
    for (size_t i = 0; i < folders->len; i++) {
        const struct coverage_folder *folder = &g_array_index(folders, struct coverage_folder, i);
        json_begin_object(json, NULL);
        json_string(json, "folder", folder->path);
        json_unsigned(json, "files", folder->files);
        json_unsigned(json, "lines", folder->lines);
        json_unsigned(json, "lines_run", folder->lines_run);
        json_unsigned(json, "functions", folder->functions);
        json_unsigned(json, "functions_run", folder->functions_run);
        coverage_json_branches(json, profile, folder->branches);
        json_end_object(json);
    }
    json_end_array(json);
}
