#include "decoder/analysis/coverage/branches/branch_tally.h"

#include <stdlib.h>

#include "decoder/analysis/coverage/branches/decisions.h"
#include "decoder/analysis/coverage/branches/source_conditions.h"
#include "decoder/base/text.h"

/* One copy of a decision. Copies agree in all that comes before `function`. */
struct tallied {
    const struct file_tally *file;
    uint32_t line, column;
    uint32_t name;    /* a hash of its function's, as a macro may define several at one position */
    uint32_t ordinal; /* among those of that function at that position, as in a macro */
    uint32_t outcome_count;
    uint64_t function;
    uint32_t first_count;
    uint32_t operand_line;
    uint32_t shown_line; /* once the source has been read; 0 if it is not the author's */
    bool tests_kept_flag;
};

struct branch_tally {
    struct coverage_tally *tally;
    GArray *decisions;          /* struct tallied */
    GArray *counts;             /* uint64_t */
    struct number_map in_doubt; /* functions that also ran in a copy whose branches are not known */
    bool has_plain_code, has_optimised_code, lacks_flow;
    GMutex lock;
};

struct unit_work {
    struct branch_tally *branches;
    const struct module_symbols *module;
    const struct unit *unit;
    const struct scope *named; /* the scope that `name` is of */
    uint32_t name;
    struct number_map ordinals;
};

struct branch_tally *branch_tally_new(struct coverage_tally *tally)
{
    struct branch_tally *branches = g_new0(struct branch_tally, 1);
    branches->tally = tally;
    branches->decisions = g_array_new(FALSE, FALSE, sizeof(struct tallied));
    branches->counts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_mutex_init(&branches->lock);
    return branches;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ hash >> 31) * HASH_FACTOR + value;
}

static uint64_t function_key(const struct source_function *function)
{
    return (uint64_t)g_str_hash(function->file ?: "") << 32 | function->line;
}

static uint32_t name_of(struct unit_work *work, const struct scope *scope)
{
    if (scope != work->named) {
        const char *name = scope->function->name;
        g_autofree char *plain = name ? name_shorten(names_demangle(work->module->names, name)) : NULL;
        /* Each instance of a template has its own class, or in Rust its own path. */
        const char *last = plain ? g_strrstr(plain, "::") : NULL;
        work->name = plain ? g_str_hash(last ?: plain) : 0;
        work->named = scope;
    }
    return work->name;
}

static void take_decision(void *context, const struct decision *decision)
{
    struct unit_work *work = context;
    struct branch_tally *branches = work->branches;
    const struct line_row *row = decision->row;
    const struct scope *scope = unit_innermost_scope(work->unit, decision->address);
    struct file_tally *file = coverage_tally_native_file(branches->tally, row->file, work->module);
    if (!file || !scope)
        return;
    uint64_t position = mix(mix(mix((uintptr_t)scope, (uintptr_t)row->file), row->line), row->column);
    uint32_t ordinal = number_map_get(&work->ordinals, position) + 1;
    number_map_put(&work->ordinals, position, ordinal);
    struct tallied tallied = {.file = file,
                              .line = row->line,
                              .column = row->column,
                              .name = name_of(work, scope),
                              .ordinal = ordinal,
                              .outcome_count = decision->outcome_count,
                              .function = function_key(scope->function),
                              .operand_line = decision->operand->line,
                              .tests_kept_flag = decision->tests_kept_flag};
    g_mutex_lock(&branches->lock);
    tallied.first_count = branches->counts->len;
    g_array_append_vals(branches->counts, decision->counts, decision->outcome_count);
    g_array_append_val(branches->decisions, tallied);
    g_mutex_unlock(&branches->lock);
}

static void count_function(struct unit_work *work, const struct flow_graph *graph, const struct scope *scope)
{
    struct function_flow flow;
    if (!function_flow_init(&flow, graph, work->unit, work->module->table, scope))
        return;
    decisions_find(&flow, take_decision, work);
    number_map_deinit(&work->ordinals);
    work->ordinals = (struct number_map){0};
    function_flow_deinit(&flow);
}

/* Code that was not measured may have run. */
static bool may_have_run(const struct module_counts *counts, const struct scope *scope)
{
    size_t count = addresses_up_to(counts->blocks, scope->entry);
    const struct counted_block *block =
        count ? &g_array_index(counts->blocks, struct counted_block, count - 1) : NULL;
    return !block || scope->entry - block->address >= block->size || block->count > 0;
}

static bool is_measured(const struct module_counts *counts, const struct scope *scope)
{
    return addresses_up_to(counts->blocks, scope->entry) > addresses_up_to(counts->blocks, scope->entry - 1);
}

static void note_scope(struct branch_tally *branches, const struct unit *unit,
                       const struct module_counts *counts, const struct scope *scope)
{
    bool is_in_doubt = (unit->is_optimised || !is_measured(counts, unit_outermost_scope(unit, scope))) &&
                       may_have_run(counts, scope);
    g_mutex_lock(&branches->lock);
    branches->has_plain_code |= !unit->is_optimised;
    branches->has_optimised_code |= unit->is_optimised;
    branches->lacks_flow |= counts->lacks_flow;
    if (is_in_doubt)
        number_map_put(&branches->in_doubt, function_key(scope->function), 1);
    g_mutex_unlock(&branches->lock);
}

/* An optimiser copies, merges and removes conditions, so a jump's counts are not those of any that was
 * written. */
void branch_tally_add_unit(struct branch_tally *branches, const struct module_counts *counts,
                           const struct module_symbols *module, const struct unit *unit, uint32_t unit_index)
{
    struct unit_work work = {.branches = branches, .module = module, .unit = unit};
    struct number_map entries = {0};
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(unit->scopes, struct scope, i);
        const char *path = scope->function->file;
        void *file = NULL;
        if (path && !g_hash_table_lookup_extended(shown, path, NULL, &file))
            g_hash_table_insert(shown, (void *)path,
                                file = coverage_tally_native_file(branches->tally, path, module));
        if (!file || ranges_owner(module->debug->unit_ranges, scope->entry) != unit_index)
            continue;
        note_scope(branches, unit, counts, scope);
        /* A function that is shown may be inlined into one that is not. */
        const struct scope *outermost = unit_outermost_scope(unit, scope);
        if (unit->is_optimised || counts->lacks_flow || number_map_get(&entries, outermost->entry))
            continue;
        number_map_put(&entries, outermost->entry, 1);
        for (guint k = 0; k < counts->flows->len; k++)
            count_function(&work, counts->flows->pdata[k], outermost);
    }
    number_map_deinit(&entries);
}

#define COMPARE(field) \
    (((uintptr_t)a->field > (uintptr_t)b->field) - ((uintptr_t)a->field < (uintptr_t)b->field))

static int compare_decisions(const void *left, const void *right)
{
    const struct tallied *a = left, *b = right;
    return COMPARE(file) ?: COMPARE(shown_line) ?: COMPARE(line) ?: COMPARE(column) ?: COMPARE(name) ?: COMPARE(ordinal) ?: COMPARE(outcome_count);
}

static struct source_conditions *read_conditions(struct coverage_profile *profile,
                                                 const struct coverage_file *file)
{
    struct error error;
    enum source_language language = source_language_of(file->path);
    g_autoptr(GPtrArray) lines = language == LANGUAGE_OTHER ? NULL : text_read_lines(file->source, &error);
    profile->branches.lacks_sources |= language != LANGUAGE_OTHER && !lines;
    return lines ? source_conditions_new(lines, language) : NULL;
}

static bool is_authors(const struct branch_tally *branches, const struct source_conditions *conditions,
                       const struct tallied *decision)
{
    unsigned found = source_conditions_at(conditions, decision->line, decision->column);
    /* Each operand of && and || has had a jump of its own by then. */
    bool is_repeat = decision->tests_kept_flag && found & SOURCE_SHORT_CIRCUITS;
    return found & SOURCE_MAY_BRANCH && !is_repeat &&
           !number_map_get(&branches->in_doubt, decision->function);
}

static void place_decisions(const struct branch_tally *branches, struct coverage_profile *profile,
                            const struct coverage_file *file, struct tallied *decisions, size_t count)
{
    struct source_conditions *conditions = read_conditions(profile, file);
    for (struct tallied *decision = decisions; decision < decisions + count; decision++) {
        bool is_at_operand =
            coverage_file_line(file, decision->operand_line) &&
            source_conditions_reach(conditions, decision->line, decision->column, decision->operand_line);
        if (is_authors(branches, conditions, decision))
            decision->shown_line = is_at_operand ? decision->operand_line : decision->line;
    }
    source_conditions_free(conditions);
    qsort(decisions, count, sizeof *decisions, compare_decisions);
}

/* `decisions` are all those of one file. `sums` has room for every count that they have. */
static uint64_t *fill_file(const struct branch_tally *branches, struct coverage_profile *profile,
                           struct tallied *decisions, size_t count, uint64_t *sums)
{
    const struct coverage_file *file = coverage_profile_file(profile, file_tally_path(decisions->file));
    if (file)
        place_decisions(branches, profile, file, decisions, count);
    const struct tallied *previous = NULL;
    for (const struct tallied *decision = decisions; decision < decisions + count; decision++) {
        struct coverage_line *line = (struct coverage_line *)coverage_file_line(file, decision->shown_line);
        if (!line)
            continue;
        if (!previous || compare_decisions(previous, decision) != 0) {
            line->branches = line->branches ?: sums;
            line->branch_count += decision->outcome_count;
            sums += decision->outcome_count;
        }
        for (uint32_t i = 0; i < decision->outcome_count; i++)
            (sums - decision->outcome_count)[i] +=
                g_array_index(branches->counts, uint64_t, decision->first_count + i);
        previous = decision;
    }
    return sums;
}

void branch_tally_finish(struct branch_tally *branches, struct coverage_profile *profile)
{
    struct profile_branches *result = &profile->branches;
    result->are_known =
        branches->has_plain_code && !branches->lacks_flow && profile->tag == COVERAGE_STATEMENTS;
    result->were_not_recorded = branches->lacks_flow;
    result->has_optimised_code = branches->has_optimised_code;
    uint64_t *sums = result->counts = g_new0(uint64_t, branches->counts->len);
    g_array_sort(branches->decisions, compare_decisions);
    struct tallied *decisions = (struct tallied *)branches->decisions->data;
    for (size_t first = 0, end = 0; result->are_known && first < branches->decisions->len; first = end) {
        while (end < branches->decisions->len && decisions[end].file == decisions[first].file)
            end++;
        sums = fill_file(branches, profile, &decisions[first], end - first, sums);
    }
    g_array_unref(branches->decisions);
    g_array_unref(branches->counts);
    number_map_deinit(&branches->in_doubt);
    g_mutex_clear(&branches->lock);
    g_free(branches);
}
