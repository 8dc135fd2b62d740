#include "decoder/report/coverage/coverage_report.h"

#include "decoder/analysis/unmeasured/reasons.h"

static void function_fields(struct json *json, const struct coverage_function *function)
{
    json_string(json, "function", function->name);
    json_unsigned_or_null(json, "line", function->line);
    json_unsigned(json, "count", function->count);
    json_unsigned(json, "lines", function->lines);
    json_unsigned(json, "lines_run", function->lines_run);
}

static void write_file(struct json *json, const struct coverage_file *file)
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
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < file->functions->len; i++) {
        json_begin_object(json, NULL);
        function_fields(json, &g_array_index(file->functions, struct coverage_function, i));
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

void coverage_json_summary(struct json *json, const struct coverage_profile *profile, size_t limit)
{
    g_auto(GStrv) tags = g_strsplit(COVERAGE_TAG_WORDS, "|", -1);
    json_string(json, "tag", tags[profile->tag]);
    json_begin_object(json, "totals");
    json_unsigned(json, "lines", profile->lines);
    json_unsigned(json, "lines_run", profile->lines_run);
    json_unsigned(json, "functions", profile->functions);
    json_unsigned(json, "functions_run", profile->functions_run);
    json_double(json, "percent", coverage_percent(profile));
    json_bool(json, "optimised", coverage_is_optimised(profile));
    json_unsigned(json, "system_files_left_out", profile->system_files);
    json_end_object(json);

    g_autoptr(GArray) rows = coverage_ranked_files(profile);
    json_begin_array(json, "files");
    for (size_t i = 0; i < MIN(rows->len, limit); i++)
        write_file(json, g_array_index(rows, struct coverage_row, i).file);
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
        json_string(json, "file", row.file->path);
        json_string(json, "module", row.file->module);
        json_end_object(json);
    }
    json_end_array(json);
}
