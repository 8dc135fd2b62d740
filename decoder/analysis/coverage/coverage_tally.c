#include "decoder/analysis/coverage/coverage_tally.h"

#include <inttypes.h>

#include "decoder/analysis/coverage/brace_lines.h"
#include "decoder/analysis/coverage/branch_tally.h"
#include "decoder/analysis/coverage/coverage_narrow.h"
#include "decoder/analysis/coverage/exclusion_markers.h"
#include "decoder/analysis/coverage/zero_proof.h"
#include "decoder/base/compare.h"
#include "decoder/base/text.h"

/* A copy that was not measured may have run, so a count of 0 beside it is unknown. */
struct sum {
    uint64_t count;
    bool lacks_a_copy;
};

struct line_tally {
    uint32_t line, function;
    struct sum runs;
};

struct function_tally {
    char *name, *symbol;
    uint32_t line, number;
    struct sum entries;
};

struct file_tally {
    const struct catalogued_source *names;
    const struct module_symbols *module;
    GArray *lines, *functions;
    struct number_map line_numbers, function_starts;
    GHashTable *function_numbers;
    struct zero_proof *zero_proof;
    GMutex lock;
};

static void function_tally_clear(void *pointer)
{
    struct function_tally *function = pointer;
    g_free(function->name);
    g_free(function->symbol);
}

static void file_tally_free(void *pointer)
{
    struct file_tally *file = pointer;
    g_array_unref(file->lines);
    g_array_unref(file->functions);
    number_map_deinit(&file->line_numbers);
    number_map_deinit(&file->function_starts);
    g_hash_table_unref(file->function_numbers);
    zero_proof_free(file->zero_proof);
    g_mutex_clear(&file->lock);
    g_free(file);
}

void coverage_tally_init(struct coverage_tally *tally, const struct coverage_options *options,
                         struct recording *recording, struct symbols *symbols)
{
    struct coverage_profile *profile = g_new(struct coverage_profile, 1);
    *profile = (struct coverage_profile){
        .tag = options->tag,
        .files = g_array_new(FALSE, FALSE, sizeof(struct coverage_file)),
        .unmeasured = g_array_new(FALSE, FALSE, sizeof(struct unmeasured_function)),
        .uncounted = g_array_new(FALSE, FALSE, sizeof(struct uncounted_code)),
        .strings = g_string_chunk_new(1 << 14),
    };
    *tally = (struct coverage_tally){.options = options,
                                     .symbols = symbols,
                                     .problems = &recording->problems,
                                     .profile = profile,
                                     .files = g_ptr_array_new_with_free_func(file_tally_free)};
    source_catalogue_init(&tally->sources, options, recording, symbols, profile);
    tally->branches = branch_tally_new(file_tally_path);
    g_mutex_init(&tally->lock);
}

static const char *keep(struct coverage_tally *tally, const char *text)
{
    return text ? g_string_chunk_insert_const(tally->profile->strings, text) : NULL;
}

static struct file_tally *tally_of(struct coverage_tally *tally, struct catalogued_source *source,
                                   const struct module_symbols *module)
{
    if (!source || source->tally)
        return source ? source->tally : NULL;
    struct file_tally *file = g_new(struct file_tally, 1);
    *file = (struct file_tally){
        .names = source,
        .module = module,
        .lines = g_array_new(FALSE, FALSE, sizeof(struct line_tally)),
        .functions = g_array_new(FALSE, FALSE, sizeof(struct function_tally)),
        .function_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .zero_proof = zero_proof_new(),
    };
    g_array_set_clear_func(file->functions, function_tally_clear);
    g_mutex_init(&file->lock);
    g_ptr_array_add(tally->files, file);
    return source->tally = file;
}

struct file_tally *coverage_tally_native_file(struct coverage_tally *tally, const char *path,
                                              const struct module_symbols *module)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&tally->lock);
    return tally_of(tally, source_catalogue_add(&tally->sources, path, NULL), module);
}

struct file_tally *coverage_tally_script_file(struct coverage_tally *tally, const char *name,
                                              const char *full_path)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&tally->lock);
    return tally_of(tally, source_catalogue_add(&tally->sources, full_path, name), NULL);
}

struct file_tally *coverage_tally_bare_module(struct coverage_tally *tally,
                                              const struct module_symbols *module)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&tally->lock);
    return tally_of(tally, source_catalogue_add_bare(&tally->sources, module->module->path), module);
}

const char *file_tally_path(const struct file_tally *file)
{
    return file->names->path;
}

struct zero_proof *file_tally_zero_proof(const struct file_tally *file)
{
    return file->zero_proof;
}

const char *file_tally_source(const struct file_tally *file)
{
    return file->names->source;
}

bool file_tally_has_functions(const struct file_tally *file)
{
    return file->functions->len > 0;
}

bool file_tally_has_function_at(const struct file_tally *file, uint32_t line)
{
    return number_map_get(&file->function_starts, line) != 0;
}

static void add_to(struct sum *sum, struct run_count runs)
{
    sum->count += runs.count;
    sum->lacks_a_copy |= !runs.is_measured;
}

static bool is_known(struct sum sum)
{
    return sum.count > 0 || !sum.lacks_a_copy;
}

uint32_t file_tally_add_function(struct file_tally *file, const char *name, const char *symbol, uint32_t line,
                                 struct run_count entries)
{
    g_autofree char *short_name = line ? name_shorten(name) : g_strdup(name);
    g_autofree char *key = g_strdup_printf("%" PRIu32 " %s", line, short_name);
    g_mutex_lock(&file->lock);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(file->function_numbers, key));
    if (!number) {
        struct function_tally first = {g_strdup(name), NULL, line, file->functions->len, {0}};
        number = g_array_append_val(file->functions, first)->len;
        g_hash_table_insert(file->function_numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
        number_map_put(&file->function_starts, line, number);
    }
    struct function_tally *function = &g_array_index(file->functions, struct function_tally, number - 1);
    if (strcmp(function->name, name) != 0) {
        g_free(function->name);
        function->name = g_steal_pointer(&short_name);
    }
    /* The least, so that the order in which threads arrive does not show. */
    if (symbol && (!function->symbol || strcmp(symbol, function->symbol) < 0)) {
        g_free(function->symbol);
        function->symbol = g_strdup(symbol);
    }
    add_to(&function->entries, entries);
    g_mutex_unlock(&file->lock);
    return number - 1;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_tally *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : strcmp(a->name, b->name);
}

/* A line that a function shares with one inside it, such as a lambda, belongs to the outer one. */
static bool is_better_owner(const struct file_tally *file, uint32_t function, uint32_t owner)
{
    const struct function_tally *functions = (const struct function_tally *)file->functions->data;
    return function != COVERAGE_NO_FUNCTION &&
           (owner == COVERAGE_NO_FUNCTION || compare_functions(&functions[function], &functions[owner]) < 0);
}

void file_tally_add_line(struct file_tally *file, uint32_t line, uint32_t function, struct run_count runs)
{
    g_mutex_lock(&file->lock);
    uint32_t number = number_map_get(&file->line_numbers, line);
    if (!number) {
        struct line_tally first = {.line = line, .function = function};
        number = g_array_append_val(file->lines, first)->len;
        number_map_put(&file->line_numbers, line, number);
    }
    struct line_tally *tally = &g_array_index(file->lines, struct line_tally, number - 1);
    if (function != tally->function && is_better_owner(file, function, tally->function))
        tally->function = function;
    add_to(&tally->runs, runs);
    g_mutex_unlock(&file->lock);
}

static int compare_lines(const void *left, const void *right)
{
    const struct line_tally *a = left, *b = right;
    return COMPARE(a->line, b->line);
}

/* Returns each function's index in the result, by its number. */
static uint32_t *finish_functions(struct coverage_tally *tally, struct file_tally *file, GArray *result)
{
    uint32_t *interned = g_new(uint32_t, file->functions->len + 1);
    g_array_sort(file->functions, compare_functions);
    for (size_t i = 0; i < file->functions->len; i++) {
        const struct function_tally *function = &g_array_index(file->functions, struct function_tally, i);
        struct coverage_function row = {.name = keep(tally, function->name),
                                        .symbol = keep(tally, function->symbol),
                                        .line = function->line,
                                        .count = function->entries.count};
        interned[function->number] = is_known(function->entries) ? result->len : COVERAGE_NO_FUNCTION;
        if (is_known(function->entries))
            g_array_append_val(result, row);
    }
    return interned;
}

static void finish_lines(struct file_tally *file, const uint32_t *interned, struct coverage_file *result)
{
    struct coverage_function *functions = (struct coverage_function *)result->functions->data;
    g_array_sort(file->lines, compare_lines);
    for (size_t i = 0, started = 0; i < file->lines->len; i++) {
        const struct line_tally *line = &g_array_index(file->lines, struct line_tally, i);
        if (!is_known(line->runs))
            continue;
        while (started < result->functions->len && functions[started].line <= line->line)
            started++;
        uint32_t nearest = started ? started - 1 : COVERAGE_NO_FUNCTION;
        uint32_t owner = line->function == COVERAGE_NO_FUNCTION ? nearest : interned[line->function];
        struct coverage_line row = {.line = line->line, .function = owner, .count = line->runs.count};
        g_array_append_val(result->lines, row);
    }
}

static void count_lines_run(struct coverage_file *file)
{
    struct coverage_function *functions = (struct coverage_function *)file->functions->data;
    for (size_t i = 0; i < file->lines->len; i++) {
        const struct coverage_line *line = &g_array_index(file->lines, struct coverage_line, i);
        file->lines_run += line->count > 0;
        if (line->function != COVERAGE_NO_FUNCTION) {
            functions[line->function].lines++;
            functions[line->function].lines_run += line->count > 0;
        }
    }
}

static struct coverage_file finish_file(struct coverage_tally *tally, struct file_tally *file)
{
    struct coverage_file result = {
        .path = file->names->path,
        .full_path = file->names->full_path,
        .frame_path = file->names->frame_path,
        .source = file->names->source,
        .module = file->module ? file->module->module->path : NULL,
        .lines = g_array_new(FALSE, FALSE, sizeof(struct coverage_line)),
        .functions = g_array_new(FALSE, FALSE, sizeof(struct coverage_function)),
    };
    g_autofree uint32_t *interned = finish_functions(tally, file, result.functions);
    finish_lines(file, interned, &result);
    zero_proof_apply(file->zero_proof, &result);
    if (file->module && tally->options->tag == COVERAGE_STATEMENTS)
        brace_lines_check(&result);
    count_lines_run(&result);
    for (size_t i = 0; i < result.functions->len; i++)
        result.functions_run += g_array_index(result.functions, struct coverage_function, i).count > 0;
    return result;
}

static const char *second_name(const struct file_tally *file)
{
    return file->names->path ? file->names->full_path : text_base_name(file->module->module->path);
}

static int compare_files(const void *left, const void *right)
{
    const struct file_tally *a = *(struct file_tally *const *)left, *b = *(struct file_tally *const *)right;
    return g_strcmp0(a->names->path, b->names->path) ?: strcmp(second_name(a), second_name(b));
}

struct coverage_profile *coverage_tally_finish(struct coverage_tally *tally)
{
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    g_ptr_array_sort(tally->files, compare_files);
    for (size_t i = 0; i < tally->files->len; i++) {
        struct file_tally *file = tally->files->pdata[i];
        if (file->names->is_excluded)
            continue;
        struct coverage_file result = finish_file(tally, file);
        if (result.lines->len == 0 && result.functions->len == 0) {
            g_array_unref(result.lines);
            g_array_unref(result.functions);
            continue;
        }
        g_array_append_val(tally->profile->files, result);
        g_ptr_array_add(modules, file->module ? (void *)file->module->module : NULL);
    }
    branch_tally_finish(tally->branches, tally->profile);
    source_catalogue_check(&tally->sources, modules, tally->problems);
    if (!tally->options->ignores_markers)
        exclusion_markers_apply(tally->profile, tally->problems);
    coverage_profile_add_up(tally->profile);
    g_ptr_array_unref(tally->files);
    source_catalogue_deinit(&tally->sources);
    g_mutex_clear(&tally->lock);
    return tally->profile;
}
