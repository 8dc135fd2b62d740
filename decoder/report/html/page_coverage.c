#include "decoder/analysis/coverage/coverage_folders.h"
#include "decoder/base/units.h"
#include "decoder/report/html/page_data.h"

/* A function takes about as much of the page as this many lines. */
enum { FUNCTION_COST = 6 };

static void write_tally(struct json *json, size_t lines, size_t lines_run, size_t functions,
                        size_t functions_run, struct branch_total branches)
{
    json_unsigned(json, "lines", lines);
    json_unsigned(json, "linesRun", lines_run);
    json_unsigned(json, "functions", functions);
    json_unsigned(json, "functionsRun", functions_run);
    json_unsigned(json, "branches", branches.all);
    json_unsigned(json, "branchesTaken", branches.taken);
}

static void write_folders(struct json *json, const struct coverage_profile *profile)
{
    g_autoptr(GArray) folders = coverage_folders(profile);
    json_begin_array(json, "folders");
    for (guint index = 0; index < folders->len; index++) {
        const struct coverage_folder *folder = &g_array_index(folders, struct coverage_folder, index);
        json_begin_object(json, NULL);
        json_string(json, "path", folder->path);
        write_tally(json, folder->lines, folder->lines_run, folder->functions, folder->functions_run,
                    folder->branches);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_lines(struct json *json, const struct coverage_file *file)
{
    json_begin_array(json, "counts");
    uint32_t previous = 0;
    for (guint index = 0; index < file->lines->len; index++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, index);
        json_unsigned(json, NULL, line->line - previous);
        json_unsigned(json, NULL, line->count);
        json_signed(json, NULL, line->function == COVERAGE_NO_FUNCTION ? -1 : (int64_t)line->function);
        previous = line->line;
    }
    json_end_array(json);
}

static void write_outcomes(struct json *json, const struct coverage_file *file)
{
    json_begin_array(json, "outcomes");
    for (guint index = 0; index < file->lines->len; index++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, index);
        if (line->branch_count == 0)
            continue;
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, line->line);
        for (uint32_t outcome = 0; outcome < line->branch_count; outcome++)
            json_unsigned(json, NULL, line->branches[outcome]);
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_functions(struct page *page, const struct coverage_file *file)
{
    struct json *json = &page->json;
    json_begin_array(json, "functions");
    for (guint index = 0; index < file->functions->len; index++) {
        const struct coverage_function *function =
            &g_array_index(file->functions, struct coverage_function, index);
        struct branch_total branches = branch_total_of_function(file, function);
        const uint64_t figures[] = {function->line,      function->count, function->lines,
                                    function->lines_run, branches.all,    branches.taken};
        json_begin_array(json, NULL);
        page_write_name(json, NULL, symbols_short_name(page->frames.current, function->name));
        for (size_t figure = 0; figure < G_N_ELEMENTS(figures); figure++)
            json_unsigned(json, NULL, figures[figure]);
        json_end_array(json);
    }
    json_end_array(json);
}

/* Those with most lines that never ran come first, and so have their detail and their text. */
static void write_files(struct page *page, const struct coverage_profile *profile)
{
    struct json *json = &page->json;
    g_autoptr(GArray) ranked = coverage_ranked_files(profile);
    size_t budget = page->limits.counts, bare = 0, limit = (size_t)4 * page->limits.rows;
    json_begin_array(json, "files");
    for (guint index = 0; index < MIN(ranked->len, limit); index++) {
        const struct coverage_file *file = g_array_index(ranked, struct coverage_row, index).file;
        struct branch_total branches = branch_total_of_file(file);
        size_t cost = file->lines->len + branches.all + (size_t)FUNCTION_COST * file->functions->len;
        json_begin_object(json, NULL);
        json_signed(json, "file", page_files_use_counted(&page->files, file));
        json_string(json, "path", file->path ? file->path : file->module);
        write_tally(json, file->lines->len, file->lines_run, file->functions->len, file->functions_run,
                    branches);
        if (cost <= budget) {
            budget -= cost;
            json_begin_object(json, "detail");
            write_lines(json, file);
            write_outcomes(json, file);
            write_functions(page, file);
            json_end_object(json);
        } else {
            bare++;
        }
        json_end_object(json);
    }
    json_end_array(json);
    if (bare > 0)
        page_note_pruned(page, "Coverage has only the totals of %s file%s; --include chooses fewer.",
                         units_count((double)bare).text, units_plural((double)bare));
    if (ranked->len > limit)
        page_note_pruned(page,
                         "Coverage lists the %s of %s files with most lines not run; folders count all.",
                         units_count((double)limit).text, units_count(ranked->len).text);
}

static void write_unmeasured(struct page *page, const struct coverage_profile *profile)
{
    struct json *json = &page->json;
    guint count = profile->uncounted->len + profile->unmeasured->len, limit = page->limits.rows;
    json_begin_array(json, "unmeasured");
    for (guint index = 0; index < MIN(count, limit); index++) {
        json_begin_object(json, NULL);
        if (index < profile->uncounted->len) {
            const struct uncounted_code *code =
                &g_array_index(profile->uncounted, struct uncounted_code, index);
            json_string(json, "name", code->path);
            json_string(json, "reason", code->reason);
        } else {
            const struct unmeasured_function *function = &g_array_index(
                profile->unmeasured, struct unmeasured_function, index - profile->uncounted->len);
            page_write_name(json, "name", function->name);
            json_string(json, "reason", function->reason);
        }
        json_end_object(json);
    }
    json_end_array(json);
    if (count > limit)
        page_note_pruned(page, "%s of the %s functions and files that were not measured are listed.",
                         units_count(limit).text, units_count(count).text);
}

void page_write_coverage(struct page *page)
{
    const struct coverage_profile *profile = page->scope->profiles.coverage;
    struct json *json = &page->json;
    if (!profile) {
        json_null(json, "coverage");
        return;
    }
    json_begin_object(json, "coverage");
    write_tally(json, profile->lines, profile->lines_run, profile->functions, profile->functions_run,
                branch_total_of_profile(profile));
    json_bool(json, "counted", !profile->has_only_hits);
    json_string(json, "branchCaveat", branch_caveat(profile));
    json_string(json, "optimised", coverage_is_optimised(profile) ? COVERAGE_OPTIMISED_WORDS : NULL);
    write_folders(json, profile);
    write_files(page, profile);
    write_unmeasured(page, profile);
    json_end_object(json);
}
