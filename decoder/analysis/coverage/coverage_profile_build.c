#include "decoder/analysis/coverage/coverage_profile_build.h"

#include "decoder/analysis/coverage/coverage_hits.h"
#include "decoder/analysis/coverage/coverage_unit.h"
#include "decoder/analysis/coverage/unrun_code.h"
#include "decoder/analysis/unmeasured/skipped_libraries.h"
#include "decoder/analysis/unmeasured/unmeasured.h"
#include "decoder/base/units.h"
#include "decoder/read/scripts/script_counts.h"
#include "decoder/symbols/parallel.h"
#include "decoder/symbols/symbols.h"

struct module_job {
    struct coverage_tally *tally;
    const struct module_counts *counts;
    const struct module_symbols *module;
};

static void count_unit(void *context, size_t index)
{
    struct module_job *job = context;
    coverage_count_unit(job->tally, job->counts, job->module, index);
}

static struct location entry_of(const struct module_job *job, const struct counted_function *function)
{
    return (struct location){
        .kind = LOCATION_NATIVE, .module = job->counts->module, .address = function->address};
}

/* The linker's stubs and the C runtime's start-up code are not the user's to cover. */
static bool is_runtime_code(const struct module_job *job, const struct counted_function *function)
{
    const char *name = symbol_table_find(job->module->table, function->address);
    if (!name)
        return elf_file_has(job->module->files.symbols, ".symtab");
    return strcmp(name, "_start") == 0 || strcmp(name, "_dl_relocate_static_pie") == 0;
}

static bool lacks_lines(const struct module_job *job, const struct counted_function *function)
{
    return !function->is_split_part && !is_runtime_code(job, function) &&
           (!module_symbols_has_lines(job->module) ||
            ranges_owner(job->module->debug->unit_ranges, function->address) == NO_INDEX);
}

/* Debug information takes this many sections at least. Stripping a build that had none removes fewer. */
enum { LEAST_DEBUG_SECTIONS = 4 };

static bool was_stripped_since(const struct module_job *job)
{
    const struct elf_file *binary = job->module->files.binary;
    return binary && binary->section_count + LEAST_DEBUG_SECTIONS <= job->counts->section_count;
}

static void count_bare_functions(const struct module_job *job)
{
    struct file_tally *file = coverage_tally_bare_module(job->tally, job->module);
    for (size_t i = 0; file && i < job->counts->functions->len; i++) {
        const struct counted_function *function =
            &g_array_index(job->counts->functions, struct counted_function, i);
        if (function->not_measured || !lacks_lines(job, function))
            continue;
        struct location entry = entry_of(job, function);
        file_tally_add_function(file, symbols_name(job->tally->symbols, &entry),
                                symbol_table_find(job->module->table, function->address), 0,
                                (struct run_count){function->entries, true});
    }
    if (was_stripped_since(job))
        problems_add_loss_in(job->tally->problems, CONTENT_COVERAGE,
                             "%s was stripped after this recording, so its lines are missing. Give the old "
                             "binary or its debug file with --symbols, or `libtrace pack` before stripping.",
                             job->counts->module->path);
    else if (file && module_symbols_found(job->module))
        problems_add_note(
            job->tally->problems,
            "%s has no line table, so only its functions are counted. For lines, build it with -g, "
            "or install its debug file or give that with --symbols.",
            job->counts->module->path);
}

/* Rust's library and the compiler's helpers ("__popcountdi2") are such code, which no user can change. */
static void note_functions_without_lines(const struct module_job *job)
{
    size_t count = 0;
    const char *example = NULL;
    for (size_t i = 0; i < job->counts->functions->len; i++) {
        const struct counted_function *function =
            &g_array_index(job->counts->functions, struct counted_function, i);
        if (function->not_measured || !lacks_lines(job, function))
            continue;
        const char *symbol = symbol_table_find(job->module->table, function->address);
        if (symbol && (g_str_has_prefix(symbol, "_R") || g_str_has_prefix(symbol, "__rust")))
            return;
        if (symbol && g_str_has_prefix(symbol, "__"))
            continue;
        struct location entry = entry_of(job, function);
        if (count++ == 0)
            example = symbols_short_name(job->tally->symbols, symbols_name(job->tally->symbols, &entry));
    }
    if (count > 0)
        problems_add_note(job->tally->problems, "Left out of %s: %s function%s built without -g, such as %s.",
                          job->counts->module->path, units_count(count).text, units_plural(count), example);
}

static void list_unmeasured(const struct module_job *job)
{
    for (size_t i = 0; i < job->counts->functions->len; i++) {
        const struct counted_function *function =
            &g_array_index(job->counts->functions, struct counted_function, i);
        if (!function->not_measured || function->is_split_part || is_runtime_code(job, function))
            continue;
        struct location entry = entry_of(job, function);
        const struct frame *frame =
            module_symbols_has_lines(job->module) ? symbols_definition(job->tally->symbols, &entry) : NULL;
        const char *path = frame ? frame->file : NULL;
        struct file_tally *file = path ? coverage_tally_native_file(job->tally, path, job->module)
                                       : coverage_tally_bare_module(job->tally, job->module);
        if (!file)
            continue;
        struct unmeasured_function row = {
            .name = symbols_name(job->tally->symbols, &entry),
            .file = file_tally_path(file),
            .module = job->counts->module->path,
            .reason = g_string_chunk_insert_const(job->tally->profile->strings, function->not_measured),
            .line = path ? frame->line : 0,
        };
        g_array_append_val(job->tally->profile->unmeasured, row);
    }
}

static void count_module(struct coverage_tally *tally, const struct module_counts *counts)
{
    if (counts->not_measured && counts->blocks->len == 0)
        return;
    struct module_job job = {tally, counts, symbols_module(tally->symbols, counts->module, true)};
    if (module_symbols_has_lines(job.module)) {
        parallel_for(job.module->debug->units->len, count_unit, &job);
        note_functions_without_lines(&job);
    } else {
        count_bare_functions(&job);
    }
    list_unmeasured(&job);
    /* Whatever the filters say: without the binary, nobody knows which sources it had. */
    symbols_require(tally->symbols, counts->module, CONTENT_COVERAGE);
}

static void note_other_builds(struct problems *problems, const struct counts *counts)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < counts->modules->len; i++) {
        const struct module_counts *module = counts->modules->pdata[i];
        if (!g_hash_table_add(paths, (void *)module->module->path))
            problems_add_note(problems,
                              "Several builds of %s were recorded. Their counts are added by line, which is "
                              "wrong where lines have moved.",
                              module->module->path);
    }
}

static void count_script_function(struct coverage_tally *tally, const struct script_function_counts *function)
{
    struct file_tally *file = coverage_tally_script_file(tally, function->file, function->source);
    if (!file)
        return;
    struct run_count calls = {function->calls, true};
    uint32_t number = file_tally_add_function(file, function->name, NULL, function->line, calls);
    if (tally->options->tag == COVERAGE_FUNCTIONS && function->line)
        file_tally_add_line(file, function->line, number, calls);
    else if (tally->options->tag == COVERAGE_CALLS)
        problems_add_note(tally->problems, "Call sites are not counted in scripts.");
    for (size_t i = 0; tally->options->tag == COVERAGE_STATEMENTS && i < function->lines->len; i++) {
        struct script_line line = g_array_index(function->lines, struct script_line, i);
        file_tally_add_line(file, line.line, number, (struct run_count){line.count, true});
    }
}

struct coverage_profile *coverage_profile_build(struct recording *recording, struct symbols *symbols,
                                                const struct coverage_options *options)
{
    static const struct coverage_options defaults;
    struct coverage_tally tally;
    coverage_tally_init(&tally, options ? options : &defaults, recording, symbols);

    struct counts counts;
    counts_read(&counts, recording);
    unmeasured_explain(&counts, symbols, &recording->problems);
    skipped_libraries_judge_counts(&counts, symbols, &recording->problems);
    for (size_t i = 0; i < counts.modules->len; i++)
        count_module(&tally, counts.modules->pdata[i]);
    unrun_code_count(&tally, recording, &counts);
    note_other_builds(&recording->problems, &counts);
    counts_deinit(&counts);

    g_autoptr(GPtrArray) scripts = script_counts_read(recording);
    for (size_t i = 0; i < scripts->len; i++)
        count_script_function(&tally, scripts->pdata[i]);
    struct coverage_profile *profile = coverage_tally_finish(&tally);
    if (recording->contents & CONTENT_HITS)
        coverage_reduce_to_hits(profile, &recording->problems);
    profile->began_late = recording->processes->len > 0 && recording_process(recording, 0)->began_late;
    return profile;
}
