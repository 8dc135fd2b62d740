#include "decoder/analysis/coverage/who_ran.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/analysis/coverage/coverage_unit.h"
#include "decoder/base/compare.h"
#include "decoder/base/text.h"
#include "decoder/read/scripts/script_counts.h"

static bool ends_in_parts(const char *path, const char *ending)
{
    size_t skipped = strlen(path) - strlen(ending);
    return g_str_has_suffix(path, ending) && (skipped == 0 || path[skipped - 1] == '/');
}

static bool complain_of_absence(const struct coverage_profile *profile, const char *wanted,
                                struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < profile->files->len; i++)
        if (g_array_index(profile->files, struct coverage_file, i).path)
            g_ptr_array_add(
                names, (void *)text_base_name(g_array_index(profile->files, struct coverage_file, i).path));
    g_ptr_array_add(names, NULL);
    const char *nearest = text_nearest(text_base_name(wanted), (const char *const *)names->pdata);
    return error_set(error, "--who-ran: the report has no file %s%s%s%s", wanted,
                     nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
}

static bool find_file(struct who_ran *answer, const struct coverage_profile *profile, const char *wanted,
                      struct error *error)
{
    g_autofree char *real = realpath(wanted, NULL);
    const struct coverage_file *rival = NULL;
    if ((answer->file = coverage_profile_file(profile, wanted)))
        return true;
    for (size_t i = 0; i < profile->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profile->files, struct coverage_file, i);
        g_autofree char *own = file->path && real ? realpath(file->full_path, NULL) : NULL;
        if (own && strcmp(own, real) == 0)
            return (answer->file = file);
        if (file->path && ends_in_parts(file->full_path, wanted))
            *(answer->file ? &rival : &answer->file) = file;
    }
    if (rival)
        return error_set(error, "--who-ran: %s could be %s or %s; give more of its path", wanted,
                         answer->file->path, rival->path);
    return answer->file || complain_of_absence(profile, wanted, error);
}

static bool find_line(struct who_ran *answer, uint32_t number, struct error *error)
{
    if ((answer->line = coverage_file_line(answer->file, number)))
        return true;
    const struct coverage_line *lines = (const struct coverage_line *)answer->file->lines->data;
    size_t next = 0, count = answer->file->lines->len;
    while (next + 1 < count && lines[next].line < number)
        next++;
    g_autofree char *hint = count ? g_strdup_printf("; try line %" PRIu32, lines[next].line) : g_strdup("");
    return error_set(error, "--who-ran: %s:%" PRIu32 " has no code, or was not measured%s",
                     answer->file->path, number, hint);
}

/* A stretch of the line's code. */
struct stretch {
    const struct module *module;
    uint32_t unit;
    uint64_t start, end;
};

struct inquiry {
    const struct who_ran *answer;
    const struct coverage_profile *profile;
    struct recording *recording;
    struct symbols *symbols;
    struct coverage_options options;
    GArray *stretches; /* in order of module and unit */
};

static bool is_the_file(const struct inquiry *inquiry, const char *recorded)
{
    g_autofree char *mapped = recorded ? coverage_map_path(inquiry->options.source_maps, recorded) : NULL;
    return coverage_profile_file(inquiry->profile, mapped) == inquiry->answer->file;
}

static void find_stretches_in(struct inquiry *inquiry, const struct module_symbols *module, uint32_t index)
{
    struct unit *unit = debug_info_read_unit(module->debug, index);
    uint32_t line = inquiry->answer->line->line;
    for (size_t i = 0; unit && i + 1 < unit->rows->len; i++) {
        const struct line_row *row = &g_array_index(unit->rows, struct line_row, i);
        struct stretch stretch = {module->module, index, row->address, MAX(row[1].address, row->address + 1)};
        if (row->line == line && is_the_file(inquiry, row->file))
            g_array_append_val(inquiry->stretches, stretch);
    }
    for (size_t i = 0; unit && i < unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(unit->scopes, struct scope, i);
        struct stretch stretch = {module->module, index, scope->entry, scope->entry + 1};
        if (scope->function->line == line && is_the_file(inquiry, scope->function->file))
            g_array_append_val(inquiry->stretches, stretch);
    }
    unit_free(unit);
}

static void find_stretches(struct inquiry *inquiry)
{
    struct counts counts;
    counts_read(&counts, inquiry->recording);
    for (size_t i = 0; i < counts.modules->len; i++) {
        const struct module_counts *counted = counts.modules->pdata[i];
        const struct module_symbols *module = symbols_module(inquiry->symbols, counted->module, true);
        for (uint32_t unit = 0; module->debug && unit < module->debug->units->len; unit++)
            find_stretches_in(inquiry, module, unit);
    }
    counts_deinit(&counts);
}

static bool has_run(const struct module_counts *counts, const struct stretch *stretch)
{
    const struct counted_block *blocks = (const struct counted_block *)counts->blocks->data;
    for (size_t i = addresses_up_to(counts->blocks, stretch->end - 1);
         i-- > 0 && blocks[i].address + blocks[i].size > stretch->start;)
        if (blocks[i].count > 0)
            return true;
    return false;
}

/* Only the units in which the line's code ran are read, and they are counted as in every report. */
static void tally_module(const struct inquiry *inquiry, struct coverage_tally *tally,
                         const struct module_counts *counts)
{
    uint32_t counted = NO_INDEX;
    for (size_t i = 0; i < inquiry->stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(inquiry->stretches, struct stretch, i);
        if (stretch->module == counts->module && stretch->unit != counted && has_run(counts, stretch))
            coverage_count_unit(tally, counts, symbols_module(inquiry->symbols, counts->module, true),
                                counted = stretch->unit);
    }
}

static uint64_t count_in_native_code(const struct inquiry *inquiry)
{
    struct counts counts;
    counts_read(&counts, inquiry->recording);
    uint64_t count = 0;
    if (counts.modules->len > 0) {
        struct coverage_tally tally;
        coverage_tally_init(&tally, &inquiry->options, inquiry->recording, inquiry->symbols);
        for (size_t i = 0; i < counts.modules->len; i++)
            tally_module(inquiry, &tally, counts.modules->pdata[i]);
        struct coverage_profile *own = coverage_tally_finish(&tally);
        for (size_t i = 0; i < own->files->len; i++) {
            const struct coverage_file *file = &g_array_index(own->files, struct coverage_file, i);
            const struct coverage_line *line = coverage_file_line(file, inquiry->answer->line->line);
            if (line && coverage_profile_file(inquiry->profile, file->frame_path) == inquiry->answer->file)
                count += line->count;
        }
        coverage_profile_free(own);
    }
    counts_deinit(&counts);
    return count;
}

static uint64_t count_in_scripts(const struct inquiry *inquiry)
{
    g_autoptr(GPtrArray) functions = script_counts_read(inquiry->recording);
    uint32_t wanted = inquiry->answer->line->line;
    uint64_t count = 0;
    for (size_t i = 0; i < functions->len; i++) {
        const struct script_function_counts *function = functions->pdata[i];
        if (!is_the_file(inquiry, function->file) && !is_the_file(inquiry, function->source))
            continue;
        if (inquiry->options.tag == COVERAGE_FUNCTIONS)
            count += function->line == wanted ? function->calls : 0;
        for (size_t k = 0; inquiry->options.tag == COVERAGE_STATEMENTS && k < function->lines->len; k++) {
            struct script_line line = g_array_index(function->lines, struct script_line, k);
            count += line.line == wanted ? line.count : 0;
        }
    }
    return count;
}

static int compare_runners(const void *left, const void *right)
{
    const struct line_runner *a = left, *b = right;
    return COMPARE(b->count, a->count);
}

static void find_runners(struct inquiry *inquiry, GArray *runners)
{
    struct recording *recording = inquiry->recording;
    find_stretches(inquiry);
    for (uint32_t index = 0; index < recording->processes->len; index++) {
        recording->focus = recording_process(recording, index);
        struct line_runner runner = {recording->focus,
                                     count_in_native_code(inquiry) + count_in_scripts(inquiry)};
        if (recording->contents & CONTENT_HITS)
            runner.count = runner.count > 0;
        if (runner.count > 0)
            g_array_append_val(runners, runner);
    }
    recording->focus = NULL;
    g_array_sort(runners, compare_runners);
}

bool who_ran_init(struct who_ran *answer, const char *position, const struct coverage_profile *profile,
                  struct recording *recording, struct symbols *symbols,
                  const struct coverage_options *options, struct error *error)
{
    *answer = (struct who_ran){0};
    const char *colon = strrchr(position, ':');
    guint64 number;
    if (!colon || colon == position ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &number, NULL))
        return error_set(error, "--who-ran %s: give a file and a line, such as parse.c:120", position);
    g_autofree char *wanted = g_strndup(position, colon - position);
    if (!find_file(answer, profile, wanted, error) || !find_line(answer, number, error))
        return false;

    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    struct inquiry inquiry = {answer, profile, recording, symbols, *options, stretches};
    inquiry.options.include = inquiry.options.exclude = NULL;
    inquiry.options.system_headers = inquiry.options.ignores_markers = true;
    inquiry.options.leaves_sources_unchecked = true;
    answer->runners = g_array_new(FALSE, FALSE, sizeof(struct line_runner));
    if (answer->line->count > 0)
        find_runners(&inquiry, answer->runners);
    return true;
}

void who_ran_deinit(struct who_ran *answer)
{
    g_array_unref(answer->runners);
}
