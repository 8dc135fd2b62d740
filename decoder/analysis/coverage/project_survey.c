#include "decoder/analysis/coverage/project_survey.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "decoder/analysis/coverage/build_products.h"
#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/base/output_file.h"
#include "decoder/base/preload_obstacle.h"
#include "decoder/base/whole_file.h"
#include "decoder/symbols/parallel.h"
#include "recorder/base/project_path.h"

/* A GVariant: the members of each surveyed function, and then of each undescribed product. */
#define FUNCTION_TYPE "(ayayayayuaubbu)"
#define FUNCTION_FORMAT "(^&ay^&ay^&ay^&ayu@aubbu)"
#define SURVEY_TYPE "(a" FUNCTION_TYPE "a(ayt))"

static void surveyed_function_clear(void *pointer)
{
    g_array_unref(((struct surveyed_function *)pointer)->built.lines);
}

void project_survey_init(struct project_survey *survey, struct names *names)
{
    *survey = (struct project_survey){
        .functions = g_array_new(FALSE, FALSE, sizeof(struct surveyed_function)),
        .undescribed = g_array_new(FALSE, FALSE, sizeof(struct undescribed_product)),
        .names = names,
        .numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_array_set_clear_func(survey->functions, surveyed_function_clear);
}

void project_survey_deinit(struct project_survey *survey)
{
    g_array_unref(survey->functions);
    g_array_unref(survey->undescribed);
    g_hash_table_unref(survey->numbers);
}

/* A copy that may have run unseen outweighs all; then a fresh one, then one that kept all its lines. */
static bool tells_more(const struct surveyed_function *a, const struct surveyed_function *b)
{
    if ((a->flags ^ b->flags) & PRODUCT_IS_UNRECORDABLE)
        return a->flags & PRODUCT_IS_UNRECORDABLE;
    if ((a->flags ^ b->flags) & PRODUCT_IS_STALE)
        return b->flags & PRODUCT_IS_STALE;
    if (a->built.is_optimised != b->built.is_optimised)
        return b->built.is_optimised;
    if (a->built.lines->len != b->built.lines->len)
        return a->built.lines->len > b->built.lines->len;
    return strcmp(a->product, b->product) < 0;
}

/* Takes a reference of its own to the lines. */
static void add_function(struct project_survey *survey, struct surveyed_function function)
{
    const struct built_function *built = &function.built;
    g_autofree char *key = g_strdup_printf("%p %" PRIu32 " %p", built->file, built->line, built->name);
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(survey->numbers, key));
    struct surveyed_function *known =
        number ? &g_array_index(survey->functions, struct surveyed_function, number - 1) : NULL;
    if (known && !tells_more(&function, known))
        return;
    g_array_ref(built->lines);
    if (known) {
        surveyed_function_clear(known);
        *known = function;
        return;
    }
    g_array_append_val(survey->functions, function);
    g_hash_table_insert(survey->numbers, g_steal_pointer(&key), GSIZE_TO_POINTER(survey->functions->len));
}

struct tree_job {
    struct project_survey *survey;
    const char *checkout;
    const GPtrArray *products;
    GMutex lock;
};

static bool is_unrecordable(const char *path)
{
    bool is_foreign;
    bool is_program = g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && fnmatch("*.so", path, 0) != 0 &&
                      fnmatch("*.so.*", path, 0) != 0;
    g_autofree char *obstacle = is_program ? preload_obstacle_find(path, &is_foreign) : NULL;
    return obstacle;
}

static int64_t time_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? modified_ns(&status) : INT64_MAX;
}

/* cargo builds macros, and what they and build scripts depend on, without debug information. */
static bool is_expected_to_lack_lines(const char *checkout, const char *path)
{
    const char *relative = project_path_below(path, checkout);
    if ((relative && project_path_is_fetched(relative)) || g_str_has_suffix(path, ".rlib"))
        return true;
    struct elf_file *file = elf_file_open(path);
    bool is_macro = elf_file_has(file, ".rustc");
    elf_file_close(file);
    return is_macro;
}

static void survey_product(void *context, size_t index)
{
    struct tree_job *job = context;
    const char *path = names_intern(job->survey->names, job->products->pdata[index]);
    g_autoptr(GArray) functions = built_functions_new();
    struct undescribed_product undescribed = {
        path, built_code_read_file(path, job->survey->names, path_is_users_source, functions)};
    uint32_t flags = functions->len && is_unrecordable(path) ? PRODUCT_IS_UNRECORDABLE : 0;
    int64_t built_ns = time_of(path);
    bool is_missed = undescribed.code_bytes && !is_expected_to_lack_lines(job->checkout, path);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&job->lock);
    const char *source = NULL;
    bool is_wanted = false, is_stale = false;
    for (size_t i = 0; i < functions->len; i++) {
        const struct built_function *built = &g_array_index(functions, struct built_function, i);
        if (built->file != source) {
            g_autofree char *whole = g_canonicalize_filename(source = built->file, job->checkout);
            is_wanted = path_is_users_source(source);
            is_stale = is_wanted && time_of(whole) > built_ns;
        }
        if (is_wanted)
            add_function(job->survey,
                         (struct surveyed_function){*built, path, flags | (is_stale ? PRODUCT_IS_STALE : 0)});
    }
    if (is_missed)
        g_array_append_val(job->survey->undescribed, undescribed);
}

void project_survey_add_tree(struct project_survey *survey, const char *checkout, const struct counts *counts)
{
    g_autoptr(GPtrArray) module_paths = g_ptr_array_new();
    for (size_t i = 0; i < counts->modules->len; i++)
        g_ptr_array_add(module_paths,
                        (void *)((const struct module_counts *)counts->modules->pdata[i])->module->path);
    g_autoptr(GPtrArray) products = build_products_find(checkout, module_paths);
    struct tree_job job = {.survey = survey, .checkout = checkout, .products = products};
    g_mutex_init(&job.lock);
    elf_version(EV_CURRENT);
    parallel_for(products->len, survey_product, &job);
    g_mutex_clear(&job.lock);
}

static char *packed_path(const char *run_directory, const char *project)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, project, -1);
    return g_strconcat(run_directory, "/" PACK_FOLDER "/", digest, ".project", NULL);
}

static void add_packed_functions(struct project_survey *survey, GVariantIter *functions)
{
    struct surveyed_function function;
    struct built_function *built = &function.built;
    GVariant *lines;
    gboolean is_optimised, has_hidden_copies;
    while (g_variant_iter_next(functions, FUNCTION_FORMAT, &function.product, &built->symbol, &built->name,
                               &built->file, &built->line, &lines, &is_optimised, &has_hidden_copies,
                               &function.flags)) {
        const char **texts[] = {&function.product, &built->symbol, &built->name, &built->file};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            *texts[i] = names_intern(survey->names, *texts[i]);
        size_t count;
        const uint32_t *numbers = g_variant_get_fixed_array(lines, &count, sizeof *numbers);
        built->lines = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *numbers), numbers, count);
        built->is_optimised = is_optimised;
        built->has_hidden_copies = has_hidden_copies;
        add_function(survey, function);
        g_array_unref(built->lines);
        g_variant_unref(lines);
    }
}

bool project_survey_add_packed(struct project_survey *survey, const char *run_directory, const char *project)
{
    g_autofree char *path = packed_path(run_directory, project);
    size_t size;
    char *bytes = whole_file_read(path, WHOLE_DATA_MAX_SIZE, &size);
    if (!bytes)
        return false;
    g_autoptr(GVariant) stored = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(SURVEY_TYPE), bytes, size, FALSE, g_free, bytes));
    if (!g_variant_is_normal_form(stored))
        return false;
    g_autoptr(GVariantIter) functions = NULL, products = NULL;
    g_variant_get(stored, SURVEY_TYPE, &functions, &products);
    add_packed_functions(survey, functions);
    for (struct undescribed_product product;
         g_variant_iter_next(products, "(^&ayt)", &product.path, &product.code_bytes);) {
        product.path = names_intern(survey->names, product.path);
        g_array_append_val(survey->undescribed, product);
    }
    return true;
}

static GVariant *serialise(const struct project_survey *survey)
{
    GVariantBuilder functions, products;
    g_variant_builder_init(&functions, G_VARIANT_TYPE("a" FUNCTION_TYPE));
    g_variant_builder_init(&products, G_VARIANT_TYPE("a(ayt)"));
    for (size_t i = 0; i < survey->functions->len; i++) {
        const struct surveyed_function *function =
            &g_array_index(survey->functions, struct surveyed_function, i);
        const struct built_function *built = &function->built;
        g_variant_builder_add(&functions, FUNCTION_FORMAT, function->product, built->symbol, built->name,
                              built->file, built->line,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, built->lines->data,
                                                        built->lines->len, sizeof(uint32_t)),
                              built->is_optimised, built->has_hidden_copies, function->flags);
    }
    for (size_t i = 0; i < survey->undescribed->len; i++) {
        struct undescribed_product product =
            g_array_index(survey->undescribed, struct undescribed_product, i);
        g_variant_builder_add(&products, "(^ayt)", product.path, product.code_bytes);
    }
    return g_variant_ref_sink(g_variant_new(SURVEY_TYPE, &functions, &products));
}

bool project_survey_pack(const struct project_survey *survey, const char *run_directory, const char *project,
                         struct error *error)
{
    g_autofree char *path = packed_path(run_directory, project), *folder = g_path_get_dirname(path);
    struct output_file file;
    g_mkdir_with_parents(folder, 0755);
    if (!output_file_open(&file, path, error))
        return false;
    g_autoptr(GVariant) stored = serialise(survey);
    fwrite(g_variant_get_data(stored), 1, g_variant_get_size(stored), file.stream);
    return output_file_commit(&file, error);
}
