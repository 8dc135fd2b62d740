#include "decoder/report/coverage/coverage_report.h"

#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/analysis/unmeasured/reasons.h"
#include "decoder/report/coverage/folder_report.h"

void coverage_json_branches(struct json *json, const struct coverage_profile *profile,
                            struct branch_total total)
{
    if (profile->branches.are_known) {
        json_unsigned(json, "branches", total.all);
        json_unsigned(json, "branches_taken", total.taken);
    } else {
        json_null(json, "branches");
        json_null(json, "branches_taken");
    }
}

static void write_outcomes(struct json *json, const struct coverage_profile *profile,
                           const struct coverage_line *line)
{
    if (!profile->branches.are_known) {
        json_null(json, "branches");
        return;
    }
    json_begin_array(json, "branches");
    for (uint32_t i = 0; i < line->branch_count; i++)
        json_unsigned(json, NULL, line->branches[i]);
    json_end_array(json);
}

static void function_fields(struct json *json, const struct coverage_function *function)
{
    json_string(json, "function", function->name);
    json_unsigned_or_null(json, "line", function->line);
    json_unsigned(json, "count", function->count);
    json_unsigned(json, "lines", function->lines);
    json_unsigned(json, "lines_run", function->lines_run);
}

static void write_file(struct json *json, const struct coverage_profile *profile,
                       const struct coverage_file *file)
{
    json_begin_object(json, NULL);
    json_string(json, "file", file->path);
    json_string(json, "module", file->module);
    json_bool(json, "optimised", file->is_optimised);
    json_begin_array(json, "lines");
    for (size_t i = 0; i < file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        json_begin_object(json, NULL);
        json_unsigned(json, "line", line->line);
        json_unsigned(json, "count", line->count);
        write_outcomes(json, profile, line);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < file->functions->len; i++) {
        json_begin_object(json, NULL);
        const struct coverage_function *function =
            &g_array_index(file->functions, struct coverage_function, i);
        function_fields(json, function);
        coverage_json_branches(json, profile, branch_total_of_function(file, function));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_unmeasured(struct json *json, const struct unmeasured_function *function)
{
    json_begin_object(json, NULL);
    json_string(json, "function", function->name);
    json_string(json, "file", function->file);
    json_unsigned_or_null(json, "line", function->line);
    json_string(json, "module", function->module);
    json_string(json, "reason", function->reason);
    json_string(json, "cure", reason_cure(function->reason));
    json_end_object(json);
}

static void write_uncounted(struct json *json, const GArray *list)
{
    json_begin_array(json, "not_counted");
    for (size_t i = 0; i < list->len; i++) {
        const struct uncounted_code *code = &g_array_index(list, struct uncounted_code, i);
        json_begin_object(json, NULL);
        json_string(json, "path", code->path);
        json_string(json, "reason", code->reason);
        json_unsigned_or_null(json, "functions", code->functions);
        json_unsigned_or_null(json, "lines", code->lines);
        json_unsigned_or_null(json, "code_bytes", code->code_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

void coverage_json_summary(struct json *json, const struct coverage_profile *profile, size_t limit)
{
    g_auto(GStrv) tags = g_strsplit(COVERAGE_TAG_WORDS, "|", -1);
    json_string(json, "tag", tags[profile->tag]);
    json_bool(json, "counted", !profile->has_only_hits);
    json_begin_object(json, "totals");
    json_unsigned(json, "lines", profile->lines);
    json_unsigned(json, "lines_run", profile->lines_run);
    json_unsigned(json, "functions", profile->functions);
    json_unsigned(json, "functions_run", profile->functions_run);
    coverage_json_branches(json, profile, branch_total_of_profile(profile));
    json_string(json, "branches_note", branch_caveat(profile));
    json_double(json, "percent", coverage_percent(profile));
    json_bool(json, "optimised", coverage_is_optimised(profile));
    json_unsigned(json, "system_files_left_out", profile->system_files);
    json_unsigned(json, "lines_excluded", profile->lines_excluded);
    json_end_object(json);
    json_string(json, "project", profile->project);
    json_string(json, "changed_since", profile->changed_since);
    folder_report_json(json, profile);
    write_uncounted(json, profile->uncounted);

    g_autoptr(GArray) rows = coverage_ranked_files(profile);
    json_begin_array(json, "files");
    for (size_t i = 0; i < MIN(rows->len, limit); i++)
        write_file(json, profile, g_array_index(rows, struct coverage_row, i).file);
    json_end_array(json);

    json_begin_array(json, "not_measured");
    for (size_t i = 0; i < profile->unmeasured->len; i++)
        write_unmeasured(json, &g_array_index(profile->unmeasured, struct unmeasured_function, i));
    json_end_array(json);
}

void coverage_json_function_rows(struct json *json, const struct coverage_profile *profile, size_t limit)
{
    g_autoptr(GArray) rows = coverage_ranked_functions(profile);
    json_begin_array(json, "rows");
    for (size_t i = 0; i < MIN(rows->len, limit); i++) {
        struct coverage_row row = g_array_index(rows, struct coverage_row, i);
        json_begin_object(json, NULL);
        function_fields(json, row.function);
        coverage_json_branches(json, profile, branch_total_of_function(row.file, row.function));
        json_string(json, "file", row.file->path);
        json_string(json, "module", row.file->module);
        json_end_object(json);
    }
    json_end_array(json);
}
