#include "decoder/report/coverage/coverage_report.h"

#include <inttypes.h>

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/base/table.h"
#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/coverage/folder_report.h"
#include "decoder/report/source_text.h"
#include "decoder/symbols/names.h"

enum {
    FILE_RANGES_SHOWN = 4,
    FUNCTION_RANGES_SHOWN = 2,
    MAX_UNMEASURED_SHOWN = 8,
    DEAD_FUNCTIONS_SHOWN = 5,
    GOOD_PERCENT = 90,
    FAIR_PERCENT = 60
};

static const char *const tag_headings[] = {"STATEMENT", "CALL", "FUNCTION"};

static enum style style_of(size_t run, size_t all)
{
    return 100 * run >= GOOD_PERCENT * all   ? STYLE_GOOD
           : 100 * run >= FAIR_PERCENT * all ? STYLE_WARNING
                                             : STYLE_BAD;
}

static void print_share(size_t run, size_t all, const char *noun)
{
    terminal_print(style_of(run, all), "%s", units_percent(run, all).text);
    terminal_print(STYLE_PLAIN, " of %s (%s of %s)", noun, units_count(run).text, units_count(all).text);
}

static void print_branch_total(const struct coverage_profile *profile)
{
    struct branch_total total = branch_total_of_profile(profile);
    if (total.all > 0) {
        terminal_print(STYLE_HEADING, "Took ");
        print_share(total.taken, total.all, "branches");
        terminal_newline();
    }
    if (branch_caveat(profile))
        terminal_line(STYLE_DIM, "%s", branch_caveat(profile));
}

static void print_totals(const struct coverage_profile *profile)
{
    static const char *const nouns[] = {"lines", "lines with calls", "lines that start functions"};
    if (profile->changed_since)
        terminal_line(STYLE_HEADING, "%s changed since %s%s", profile->lines ? "Of the code" : "No code has",
                      profile->changed_since, profile->lines ? ":" : ".");
    if (profile->lines == 0 && profile->functions == 0) {
        if (!profile->changed_since)
            terminal_line(STYLE_PLAIN, "No code to show: none was measured, or the filters left none.");
        return;
    }
    terminal_print(STYLE_HEADING, "Ran ");
    if (profile->lines > 0) {
        print_share(profile->lines_run, profile->lines, nouns[profile->tag]);
        terminal_print(STYLE_PLAIN, " and ");
    }
    print_share(profile->functions_run, profile->functions, "functions");
    terminal_newline();
    if (profile->began_late)
        terminal_paragraph(STYLE_WARNING,
                           "That is since the attach: code that runs only at start-up shows as never run.");
    if (coverage_is_optimised(profile))
        terminal_paragraph(STYLE_PLAIN, "%s", COVERAGE_OPTIMISED_WORDS);
    print_branch_total(profile);
}

static void add_name(struct table *table, const char *function)
{
    g_autofree char *name = name_shorten(function);
    table_add_cell(table, STYLE_PLAIN, "%s", name);
}

static void print_unmeasured(const struct coverage_profile *profile, size_t limit)
{
    size_t count = profile->unmeasured->len;
    if (count == 0)
        return;
    terminal_newline();
    terminal_line(STYLE_HEADING, "Not measured, and left out of these figures: %s function%s",
                  units_count(count).text, units_plural(count));
    limit = limit == SIZE_MAX ? count : MIN(limit, MAX_UNMEASURED_SHOWN);
    struct table *table = table_new();
    table_add_column(table, "function", COLUMN_PATH);
    table_add_column(table, "where", COLUMN_PATH);
    table_add_column(table, "reason", COLUMN_TEXT);
    for (size_t i = 0; i < MIN(count, limit); i++) {
        const struct unmeasured_function *function =
            &g_array_index(profile->unmeasured, struct unmeasured_function, i);
        add_name(table, function->name);
        source_add_position(table, function->file, function->line, function->module);
        table_add_cell(table, STYLE_DIM, "%s", function->reason);
    }
    table_print(table);
    caveats_print_left_out(count, limit, "function", "coverage");
}

static void print_rest(const struct coverage_profile *profile, size_t rows, size_t limit, const char *noun)
{
    caveats_print_left_out(rows, limit, noun, "coverage");
    if (profile->lines_excluded && !profile->changed_since)
        terminal_line(STYLE_DIM, "Markers leave out %s line%s; --ignore-markers counts them.",
                      units_count(profile->lines_excluded).text, units_plural(profile->lines_excluded));
    print_unmeasured(profile, limit);
}

/* Lines that never ran, as "7, 12-19": of one function, or of all with COVERAGE_NO_FUNCTION. */
static void add_missed_ranges(struct table *table, const struct coverage_file *file, uint32_t function)
{
    const struct coverage_line *lines = (const struct coverage_line *)file->lines->data;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0, ranges = 0; i < file->lines->len; i++) {
        if (lines[i].count > 0 || (function != COVERAGE_NO_FUNCTION && lines[i].function != function))
            continue;
        if (ranges++ == (function == COVERAGE_NO_FUNCTION ? FILE_RANGES_SHOWN : FUNCTION_RANGES_SHOWN)) {
            g_string_append(text, ", ...");
            break;
        }
        size_t first = i;
        while (i + 1 < file->lines->len && lines[i + 1].count == 0 &&
               (function == COVERAGE_NO_FUNCTION || lines[i + 1].function == function))
            i++;
        g_string_append_printf(text, "%s%" PRIu32, text->len ? ", " : "", lines[first].line);
        if (i > first)
            g_string_append_printf(text, "-%" PRIu32, lines[i].line);
    }
    table_add_cell(table, STYLE_DIM, "%s", text->str);
}

static void add_line_columns(struct table *table)
{
    table_add_column(table, "ran", COLUMN_NUMBER);
    table_add_column(table, "lines", COLUMN_NUMBER);
    table_add_column(table, "missed", COLUMN_NUMBER);
}

static void add_line_cells(struct table *table, size_t run, size_t all)
{
    table_add_cell(table, style_of(run, all), "%s", all ? units_percent(run, all).text : "");
    table_add_cell(table, STYLE_PLAIN, "%s", all ? units_count(all).text : "");
    table_add_cell(table, STYLE_PLAIN, "%s", all ? units_count(all - run).text : "");
}

static void add_branch_cell(struct table *table, struct branch_total total)
{
    if (total.all)
        table_add_cell(table, style_of(total.taken, total.all), "%zu/%zu", total.taken, total.all);
    else
        table_add_cell(table, STYLE_PLAIN, "%s", "");
}

/* Hits are recorded to find these. Without lines, nothing tells which of them matter most. */
static void print_dead_functions(const struct coverage_profile *profile)
{
    size_t count = profile->functions - profile->functions_run, shown = 0;
    if (!profile->has_only_hits || !profile->lines || count == 0)
        return;
    g_autoptr(GArray) rows = coverage_ranked_functions(profile);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < rows->len && shown < DEAD_FUNCTIONS_SHOWN; i++) {
        const struct coverage_function *function = g_array_index(rows, struct coverage_row, i).function;
        if (function->count > 0)
            continue;
        g_autofree char *name = name_shorten(function->name);
        g_string_append_printf(names, "%s%s", shown++ ? ", " : "", name);
    }
    if (count > shown)
        g_string_append_printf(names, " and %s more", units_count(count - shown).text);
    terminal_newline();
    terminal_paragraph(STYLE_PLAIN, "Functions that never ran, longest first: %s.", names->str);
}

void coverage_print_summary(const struct coverage_profile *profile, size_t limit)
{
    print_totals(profile);
    folder_report_print_brief(profile);
    print_dead_functions(profile);
    g_autoptr(GArray) rows = coverage_ranked_files(profile);
    if (rows->len > 0) {
        terminal_newline();
        struct table *table = table_new();
        if (profile->lines)
            add_line_columns(table);
        if (profile->branches.are_known)
            table_add_column(table, "branches", COLUMN_NUMBER);
        table_add_column(table, "functions", COLUMN_NUMBER);
        table_add_column(table, "file", COLUMN_PATH);
        table_add_column(table, profile->lines ? "never ran" : "", COLUMN_TEXT);
        for (size_t i = 0; i < MIN(rows->len, limit); i++) {
            const struct coverage_file *file = g_array_index(rows, struct coverage_row, i).file;
            if (profile->lines)
                add_line_cells(table, file->lines_run, file->lines->len);
            if (profile->branches.are_known)
                add_branch_cell(table, branch_total_of_file(file));
            table_add_cell(table, STYLE_PLAIN, "%zu/%u", file->functions_run, file->functions->len);
            source_add_position(table, file->path, 0, file->module);
            add_missed_ranges(table, file, COVERAGE_NO_FUNCTION);
        }
        table_print(table);
    }
    print_rest(profile, rows->len, limit, "file");
}

void coverage_print_folders(const struct coverage_profile *profile, size_t limit)
{
    print_totals(profile);
    folder_report_print(profile, limit);
    print_unmeasured(profile, limit);
}

void coverage_print_functions(const struct coverage_profile *profile, size_t limit)
{
    print_totals(profile);
    g_autoptr(GArray) rows = coverage_ranked_functions(profile);
    if (rows->len > 0) {
        terminal_newline();
        struct table *table = table_new();
        table_add_column(table, profile->has_only_hits ? "hit" : "calls", COLUMN_NUMBER);
        if (profile->lines)
            add_line_columns(table);
        if (profile->branches.are_known)
            table_add_column(table, "branches", COLUMN_NUMBER);
        table_add_column(table, "function", COLUMN_PATH);
        table_add_column(table, "where", COLUMN_PATH);
        table_add_column(table, profile->lines ? "never ran" : "", COLUMN_TEXT);
        for (size_t i = 0; i < MIN(rows->len, limit); i++) {
            struct coverage_row row = g_array_index(rows, struct coverage_row, i);
            table_add_cell(table, row.function->count ? STYLE_PLAIN : STYLE_BAD, "%s",
                           units_count(row.function->count).text);
            if (profile->lines)
                add_line_cells(table, row.function->lines_run, row.function->lines);
            if (profile->branches.are_known)
                add_branch_cell(table, branch_total_of_function(row.file, row.function));
            add_name(table, row.function->name);
            source_add_position(table, row.file->path, row.function->line, row.file->module);
            add_missed_ranges(table, row.file,
                              row.function - (const struct coverage_function *)row.file->functions->data);
        }
        table_print(table);
    }
    print_rest(profile, rows->len, limit, "function");
}

static void print_count(uint64_t count)
{
    terminal_print(count ? STYLE_GOOD : STYLE_BAD, "(%12" PRIu64 ")", count);
}

static void list_branches(const struct coverage_line *line)
{
    struct branch_total total = branch_total_of_line(line);
    terminal_print(total.taken == total.all ? STYLE_DIM : STYLE_WARNING,
                   "  <- %zu of %zu branches:", total.taken, total.all);
    for (uint32_t i = 0; i < line->branch_count; i++)
        terminal_print(line->branches[i] ? STYLE_DIM : STYLE_BAD, " %" PRIu64, line->branches[i]);
}

static void list_line(const struct coverage_line *line, size_t number, int width, const char *text)
{
    if (line)
        print_count(line->count);
    else
        terminal_print(STYLE_PLAIN, "%14s", "");
    terminal_print(STYLE_DIM, " %*zu: ", width, number);
    terminal_print(STYLE_PLAIN, "%s", text);
    if (line && line->branch_count > 0)
        list_branches(line);
    terminal_newline();
}

static void list_source(const struct coverage_file *file, struct problems *problems)
{
    const struct coverage_line *lines = (const struct coverage_line *)file->lines->data;
    size_t last_line = file->lines->len ? lines[file->lines->len - 1].line : 0;
    g_autoptr(GPtrArray) text = source_text_read(file->source, last_line, problems);
    int width = MAX(3, snprintf(NULL, 0, "%zu", MAX(last_line, text->len)));
    size_t next = 0;
    for (size_t number = 1; number <= text->len; number++) {
        bool has_code = next < file->lines->len && lines[next].line == number;
        list_line(has_code ? &lines[next++] : NULL, number, width, text->pdata[number - 1]);
    }
    for (; next < file->lines->len; next++)
        list_line(&lines[next], lines[next].line, width, "");
}

static void list_functions(const struct coverage_file *file)
{
    for (size_t i = 0; i < file->functions->len; i++) {
        const struct coverage_function *function =
            &g_array_index(file->functions, struct coverage_function, i);
        print_count(function->count);
        terminal_line(STYLE_PLAIN, " %s", function->name);
    }
}

void coverage_print_listing(const struct coverage_profile *profile, struct problems *problems)
{
    terminal_line(STYLE_HEADING, "%s coverage:", tag_headings[profile->tag]);
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        terminal_line(STYLE_POSITION, "%s", file->path ? file->path : file->module);
        if (file->path)
            list_source(file, problems);
        else
            list_functions(file);
        terminal_newline();
    }
    print_totals(profile);
    print_unmeasured(profile, SIZE_MAX);
}

const struct next_step coverage_next_step = {"coverage", "--listing", "each line with its count"};
