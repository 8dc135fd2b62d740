#include "decoder/analysis/coverage/unrun_code.h"

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/analysis/coverage/project_survey.h"
#include "decoder/analysis/coverage/rust_functions.h"
#include "decoder/base/compare.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "recorder/base/project_path.h"

static const char no_line_table[] = "it has no line table";
static const char hidden_copies[] = "the optimiser inlined it, and left no trace of where";
static const char never_compiled[] =
    "rustc made no code for it: it is generic or unused, or a cfg leaves it out";
static const char ran_unmeasured[] = "it is in a program that may have run unmeasured";

/* A function that will count as not run. */
struct unrun_function {
    struct file_tally *file;
    const struct built_function *built;
    bool is_stale;
};

struct unrun_code {
    struct coverage_tally *tally;
    GArray *functions;         /* struct unrun_function */
    GHashTable *blind_symbols; /* of modules that ran, but gave no counts by line */
    GHashTable *uncounted;     /* an index into the profile's list plus 1, by path and reason */
};

static struct uncounted_code *uncounted_in(struct unrun_code *code, const char *path, const char *reason)
{
    struct coverage_profile *profile = code->tally->profile;
    g_autofree char *key = g_strconcat(reason, path, NULL);
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(code->uncounted, key));
    if (!number) {
        const char *shown = profile->project ? project_path_below(path, profile->project) : NULL;
        struct uncounted_code row = {.path = g_string_chunk_insert_const(profile->strings, shown ?: path),
                                     .reason = reason};
        number = g_array_append_val(profile->uncounted, row)->len;
        g_hash_table_insert(code->uncounted, g_steal_pointer(&key), GSIZE_TO_POINTER(number));
    }
    return &g_array_index(profile->uncounted, struct uncounted_code, number - 1);
}

/* `doubt` is why the function may have run after all, or NULL. */
static void consider(struct unrun_code *code, struct unrun_function function, const char *product,
                     const char *doubt)
{
    const struct built_function *built = function.built;
    if (!function.file || built->lines->len == 0 || file_tally_has_function_at(function.file, built->line))
        return;
    if (!doubt && built->has_hidden_copies)
        doubt = hidden_copies;
    if (!doubt) {
        g_array_append_val(code->functions, function);
        return;
    }
    struct uncounted_code *uncounted = uncounted_in(code, product, doubt);
    uncounted->functions++;
    uncounted->lines += built->lines->len;
}

/* A function that the linker folded into an identical one is dropped too, but keeps its symbol. */
static void consider_dropped(struct unrun_code *code, const struct module_symbols *module, GArray *dropped)
{
    built_code_read_dropped(module->debug, path_is_users_source, dropped);
    g_autoptr(GHashTable) folded = g_hash_table_new(g_str_hash, g_str_equal);
    if (dropped->len > 0)
        symbol_table_add_names(module->files.symbols, SYMBOLS_THAT_SHARE_CODE, folded);
    for (size_t i = 0; i < dropped->len; i++) {
        const struct built_function *built = &g_array_index(dropped, struct built_function, i);
        if (g_hash_table_contains(folded, built->symbol))
            g_hash_table_add(code->blind_symbols, (void *)built->symbol);
        else if (path_is_users_source(built->file))
            consider(code,
                     (struct unrun_function){coverage_tally_native_file(code->tally, built->file, module),
                                             built, false},
                     module->module->path,
                     g_hash_table_contains(code->blind_symbols, built->symbol) ? ran_unmeasured : NULL);
    }
}

static bool is_blind(const struct module_counts *counts, const struct module_symbols *module)
{
    return (counts->not_measured && counts->blocks->len == 0) || !module_symbols_has_lines(module);
}

static bool add_packed(struct project_survey *survey, const struct recording *recording, const char *project)
{
    bool is_packed = false;
    for (size_t i = 0; i < recording->directories->len; i++)
        is_packed |= project_survey_add_packed(survey, recording->directories->pdata[i], project);
    return is_packed;
}

static void survey_checkouts(struct project_survey *survey, const struct coverage_tally *tally,
                             const struct recording *recording, const struct counts *counts)
{
    const GPtrArray *checkouts = tally->sources.paths.checkouts;
    bool has_any = false;
    for (size_t i = 0; i < checkouts->len; i++) {
        bool is_packed = add_packed(survey, recording, recording->projects->pdata[i]);
        bool is_here = g_file_test(checkouts->pdata[i], G_FILE_TEST_IS_DIR);
        if (!is_packed && is_here)
            project_survey_add_tree(survey, checkouts->pdata[i], counts);
        has_any |= is_packed || is_here;
    }
    if (!has_any)
        problems_add_loss_in(
            tally->problems, CONTENT_COVERAGE,
            "The project, %s, is not here, so what was built there and never loaded is missing "
            "from the totals. Say where it is with --source-map OLD=NEW, or `libtrace pack` "
            "the recording beside it.",
            tally->profile->project);
}

/* What was built from an earlier state of a source counts only if nothing newer was. */
static void consider_surveyed(struct unrun_code *code, const struct project_survey *survey)
{
    const struct surveyed_function *functions = (const struct surveyed_function *)survey->functions->data;
    g_autoptr(GHashTable) fresh_files = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < survey->functions->len; i++)
        if (!(functions[i].flags & PRODUCT_IS_STALE))
            g_hash_table_add(fresh_files,
                             coverage_tally_native_file(code->tally, functions[i].built.file, NULL));
    for (size_t i = 0; i < survey->functions->len; i++) {
        const struct built_function *built = &functions[i].built;
        struct file_tally *file = coverage_tally_native_file(code->tally, built->file, NULL);
        bool is_stale = functions[i].flags & PRODUCT_IS_STALE;
        if (file && is_stale &&
            (g_hash_table_contains(fresh_files, file) || file_tally_has_functions(file) ||
             !g_file_test(file_tally_source(file), G_FILE_TEST_IS_REGULAR)))
            continue;
        /* The launch of a program that cannot be recorded leaves the recording incomplete. */
        bool may_have_run =
            g_hash_table_contains(code->blind_symbols, built->symbol) ||
            (functions[i].flags & PRODUCT_IS_UNRECORDABLE && !code->tally->problems->complete);
        consider(code, (struct unrun_function){file, built, is_stale}, functions[i].product,
                 may_have_run ? ran_unmeasured : NULL);
    }
}

static void list_undescribed(struct unrun_code *code, const struct project_survey *survey)
{
    const struct coverage_options only_exclusions = {.exclude = code->tally->options->exclude,
                                                     .system_headers = true};
    for (size_t i = 0; i < survey->undescribed->len; i++) {
        struct undescribed_product product =
            g_array_index(survey->undescribed, struct undescribed_product, i);
        struct file_names names = {{product.path},
                                   project_path_below(product.path, code->tally->profile->project)};
        coverage_add_matches(&only_exclusions, &names, code->tally->sources.matched_globs);
        if (coverage_choose(&only_exclusions, &names) == COVERAGE_SHOWN)
            uncounted_in(code, product.path, no_line_table)->code_bytes = product.code_bytes;
    }
}

static void tally_function(const struct unrun_function *function, enum coverage_tag tag)
{
    static const struct run_count never = {.count = 0, .is_measured = true};
    const struct built_function *built = function->built;
    uint32_t number = file_tally_add_function(function->file, built->name, built->symbol, built->line, never);
    if (tag == COVERAGE_FUNCTIONS)
        file_tally_add_line(function->file, built->line, number, never);
    for (size_t i = 0; tag == COVERAGE_STATEMENTS && i < built->lines->len; i++)
        file_tally_add_line(function->file, g_array_index(built->lines, uint32_t, i), number, never);
}

static void tally_functions(struct unrun_code *code)
{
    g_autoptr(GPtrArray) stale = g_ptr_array_new();
    for (size_t i = 0; i < code->functions->len; i++) {
        const struct unrun_function *function = &g_array_index(code->functions, struct unrun_function, i);
        tally_function(function, code->tally->options->tag);
        if (function->is_stale && !g_ptr_array_find(stale, file_tally_path(function->file), NULL))
            g_ptr_array_add(stale, (void *)file_tally_path(function->file));
    }
    g_ptr_array_sort(stale, compare_texts);
    sources_add_note(code->tally->problems, stale, SOURCE_CHANGED_WORDS, "");
    if (code->functions->len > 0)
        problems_add_note(code->tally->problems,
                          "Functions that the linker dropped, or that no process loaded, count as not run. "
                          "Their %s are not known.",
                          code->tally->options->tag == COVERAGE_CALLS ? "call sites" : "branches");
}

static void list_never_compiled(struct unrun_code *code, const struct file_tally *file)
{
    const char *path = file_tally_path(file);
    if (!path || *path == '/' || !g_str_has_suffix(path, ".rs") || !file_tally_has_functions(file))
        return;
    struct error error;
    g_autoptr(GPtrArray) text = text_read_lines(file_tally_source(file), &error);
    g_autoptr(GArray) written = text ? rust_functions_find(text) : NULL;
    for (size_t i = 0; written && i < written->len; i++) {
        struct written_function function = g_array_index(written, struct written_function, i);
        if (file_tally_has_function_at(file, function.first_line))
            continue;
        struct uncounted_code *uncounted = uncounted_in(code, path, never_compiled);
        uncounted->functions++;
        uncounted->lines += function.last_line - function.first_line + 1;
    }
}

static int compare_uncounted(const void *left, const void *right)
{
    const struct uncounted_code *a = left, *b = right;
    return strcmp(a->reason, b->reason) ?: strcmp(a->path, b->path);
}

static void note_uncounted(struct problems *problems, GArray *list)
{
    g_array_sort(list, compare_uncounted);
    const struct uncounted_code *rows = (const struct uncounted_code *)list->data;
    for (size_t first = 0, end = 0; first < list->len; first = end) {
        struct uncounted_code sum = {0};
        for (; end < list->len && rows[end].reason == rows[first].reason; end++) {
            sum.functions += rows[end].functions;
            sum.lines += rows[end].lines;
            sum.code_bytes += rows[end].code_bytes;
        }
        g_autofree char *where = end - first == 1
                                     ? g_strdup(rows[first].path)
                                     : g_strdup_printf("%s and %zu more", rows[first].path, end - first - 1);
        if (rows[first].reason == no_line_table)
            problems_add_note(problems,
                              "Missing from the totals: %s of code in %s, as %s. Build it with -g and do not "
                              "strip it, or leave it out with --exclude.",
                              units_size(sum.code_bytes).text, where, no_line_table);
        else
            problems_add_note(problems, "Missing from the totals: %s line%s of %s function%s in %s, as %s.",
                              units_count(sum.lines).text, units_plural(sum.lines),
                              units_count(sum.functions).text, units_plural(sum.functions), where,
                              rows[first].reason);
    }
}

/* Adds each module's dropped functions to `lists`, which must outlast `code`. */
static void consider_modules(struct unrun_code *code, const struct counts *counts, GPtrArray *lists)
{
    g_autoptr(GPtrArray) with_lines = g_ptr_array_new();
    for (size_t i = 0; i < counts->modules->len; i++) {
        const struct module_counts *counted = counts->modules->pdata[i];
        struct module_symbols *module = symbols_module(code->tally->symbols, counted->module, true);
        if (is_blind(counted, module))
            symbol_table_add_names(module->files.symbols, SYMBOLS_ALL, code->blind_symbols);
        else
            g_ptr_array_add(with_lines, module);
    }
    for (size_t i = 0; i < with_lines->len; i++) {
        g_ptr_array_add(lists, built_functions_new());
        consider_dropped(code, with_lines->pdata[i], lists->pdata[i]);
    }
}

void unrun_code_count(struct coverage_tally *tally, const struct recording *recording,
                      const struct counts *counts)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct unrun_function));
    g_autoptr(GHashTable) blind_symbols = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) uncounted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) dropped = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct unrun_code code = {tally, functions, blind_symbols, uncounted};
    struct project_survey survey;
    project_survey_init(&survey, symbols_names(tally->symbols));

    consider_modules(&code, counts, dropped);
    if (tally->profile->project && recording->has_part_of_project)
        problems_add_note(tally->problems,
                          "With --modules or --follow 0, what was not measured may have run, so "
                          "the project's other objects and programs are left out.");
    else if (tally->profile->project)
        survey_checkouts(&survey, tally, recording, counts);
    consider_surveyed(&code, &survey);
    list_undescribed(&code, &survey);
    tally_functions(&code);
    for (size_t i = 0; tally->profile->project && i < tally->files->len; i++)
        list_never_compiled(&code, tally->files->pdata[i]);
    note_uncounted(tally->problems, tally->profile->uncounted);
    project_survey_deinit(&survey);
}

static bool pack_project(struct pack *pack, const struct recording *recording, const char *project,
                         const struct counts *counts, struct error *error)
{
    struct project_survey survey;
    project_survey_init(&survey, symbols_names(pack->symbols));
    g_autofree char *checkout = realpath(project, NULL);
    bool is_packed = add_packed(&survey, recording, project);
    if (!is_packed && checkout)
        project_survey_add_tree(&survey, checkout, counts);
    bool stored =
        (!is_packed && !checkout) || project_survey_pack(&survey, pack->run_directory, project, error);
    for (size_t i = 0; stored && i < survey.functions->len; i++)
        stored = pack_source(pack, NULL,
                             g_array_index(survey.functions, struct surveyed_function, i).built.file, error);
    project_survey_deinit(&survey);
    return stored;
}

bool unrun_code_pack(struct pack *pack, struct recording *recording, struct error *error)
{
    if (recording->projects->len == 0)
        return true;
    struct counts counts;
    counts_read(&counts, recording);
    bool stored = true;
    for (size_t i = 0; stored && i < recording->projects->len; i++)
        stored = pack_project(pack, recording, recording->projects->pdata[i], &counts, error);
    counts_deinit(&counts);
    return stored;
}
