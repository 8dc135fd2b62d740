#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/report/html/page_data.h"

/* About what a line's number and count take in JSON. */
enum { BYTES_PER_COUNT = 8 };

static void write_tally(struct json *json, size_t lines, size_t lines_run, size_t functions,
                        size_t functions_run)
{
    json_unsigned(json, "lines", lines);
    json_unsigned(json, "linesRun", lines_run);
    json_unsigned(json, "functions", functions);
    json_unsigned(json, "functionsRun", functions_run);
}

static void write_branch_total(struct json *json, struct branch_total total)
{
    json_unsigned(json, "branches", total.all);
    json_unsigned(json, "branchesTaken", total.taken);
}

static void write_unmeasured(struct page *page, const GArray *unmeasured)
{
    json_begin_array(&page->json, "unmeasured");
    for (unsigned index = 0; index < MIN(unmeasured->len, PAGE_MAX_ROWS); index++) {
        const struct unmeasured_function *function =
            &g_array_index(unmeasured, struct unmeasured_function, index);
        json_begin_object(&page->json, NULL);
        json_string(&page->json, "name", function->name);
        json_string(&page->json, "reason", function->reason);
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
    if (unmeasured->len > PAGE_MAX_ROWS)
        page_note_pruned(page, "%s of the %s functions that were not measured are listed.",
                         units_count(PAGE_MAX_ROWS).text, units_count(unmeasured->len).text);
}

void page_write_coverage(struct page *page)
{
    const struct coverage_profile *profile = page->contents->profiles->coverage;
    struct json *json = &page->json;
    if (!profile) {
        json_null(json, "coverage");
        return;
    }
    json_begin_object(json, "coverage");
    write_tally(json, profile->lines, profile->lines_run, profile->functions, profile->functions_run);
    write_branch_total(json, branch_total_of_profile(profile));
    json_string(json, "branchCaveat", branch_caveat(profile));
    json_bool(json, "optimised", coverage_is_optimised(profile));
    json_begin_array(json, "files");
    for (unsigned index = 0; index < profile->files->len; index++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, index);
        json_begin_object(json, NULL);
        json_signed(json, "file",
                    file->path ? (int64_t)page_frames_use_file(&page->frames, file->frame_path) : -1);
        json_string(json, "name", file->path ? file->path : file->module);
        write_tally(json, file->lines->len, file->lines_run, file->functions->len, file->functions_run);
        write_branch_total(json, branch_total_of_file(file));
        json_end_object(json);
    }
    json_end_array(json);
    write_unmeasured(page, profile->unmeasured);
    json_end_object(json);
}

static void write_counts(struct json *json, const struct coverage_file *file)
{
    json_begin_array(json, "counts");
    uint32_t previous = 0;
    for (unsigned index = 0; file && index < file->lines->len; index++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, index);
        json_unsigned(json, NULL, line->line - previous);
        json_unsigned(json, NULL, line->count);
        previous = line->line;
    }
    json_end_array(json);
}

static void write_branches(struct json *json, const struct coverage_file *file)
{
    json_begin_array(json, "branches");
    for (unsigned index = 0; file && index < file->lines->len; index++) {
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

static size_t size_in_json(const GPtrArray *lines)
{
    size_t size = 0;
    for (unsigned index = 0; index < lines->len; index++) {
        size += 3;
        for (const char *next = g_ptr_array_index(lines, index); *next; next++)
            size += *next == '<' || *next == '"' || *next == '\\' || g_ascii_iscntrl(*next) ? 6 : 1;
    }
    return size;
}

/* Returns false if the text was left out for lack of space. */
static bool write_text(struct page *page, const char *path, size_t *free_bytes)
{
    const struct profiles *profiles = page->contents->profiles;
    const struct coverage_file *file =
        profiles->coverage ? coverage_profile_file(profiles->coverage, path) : NULL;
    struct error error = {"This page was made with --no-sources."};
    g_autoptr(GPtrArray) lines = NULL;
    if (page->contents->with_sources)
        lines = text_read_lines(file ? file->source : symbols_source(profiles->symbols, path), &error);
    size_t size = lines
                      ? size_in_json(lines) +
                            (file ? (file->lines->len + branch_total_of_file(file).all) * BYTES_PER_COUNT : 0)
                      : 0;
    if (!lines || size > *free_bytes) {
        json_string(&page->json, "missing",
                    lines ? "Its text was left out to keep the page small." : error.message);
        return !lines;
    }
    *free_bytes -= size;
    json_begin_array(&page->json, "lines");
    for (unsigned index = 0; index < lines->len; index++)
        json_string(&page->json, NULL, g_ptr_array_index(lines, index));
    json_end_array(&page->json);
    write_counts(&page->json, file);
    write_branches(&page->json, file);
    return true;
}

void page_write_files(struct page *page, size_t free_bytes)
{
    size_t left_out = 0;
    json_begin_array(&page->json, "files");
    for (unsigned index = 0; index < page->frames.files->len; index++) {
        const char *path = g_ptr_array_index(page->frames.files, index);
        json_begin_object(&page->json, NULL);
        json_string(&page->json, "path", path);
        left_out += !write_text(page, path, &free_bytes);
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
    if (left_out > 0)
        page_note_pruned(page, "The text of %s source file%s is left out; libtrace annotate FILE shows any.",
                         units_count((double)left_out).text, units_plural((double)left_out));
}
