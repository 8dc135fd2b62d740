#include "decoder/analysis/coverage/branch_unit.h"

#include "decoder/analysis/coverage/branch_tally.h"
#include "decoder/analysis/coverage/branches/decisions.h"

struct unit_work {
    struct coverage_tally *tally;
    const struct module_symbols *module;
    const struct unit *unit;
    const struct scope *named; /* the scope that `name` is of */
    uint32_t name;
    struct number_map ordinals;
};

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
    const struct line_row *row = decision->row;
    const struct scope *scope = unit_innermost_scope(work->unit, decision->address);
    struct file_tally *file = coverage_tally_native_file(work->tally, row->file, work->module);
    if (!file || !scope)
        return;
    uint64_t position = mix(mix(mix((uintptr_t)scope, (uintptr_t)row->file), row->line), row->column);
    uint32_t ordinal = number_map_get(&work->ordinals, position) + 1;
    number_map_put(&work->ordinals, position, ordinal);
    struct tallied_decision tallied = {.file = file,
                                       .line = row->line,
                                       .column = row->column,
                                       .name = name_of(work, scope),
                                       .ordinal = ordinal,
                                       .outcome_count = decision->outcome_count,
                                       .function = function_key(scope->function),
                                       .operand_line = decision->operand->line,
                                       .tests_kept_flag = decision->tests_kept_flag};
    branch_tally_add(work->tally->branches, tallied, decision->counts);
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

static bool shows_optimisation(const struct module_counts *counts, const struct scope *function)
{
    for (guint i = 0; i < counts->flows->len; i++) {
        const struct flow_graph *graph = counts->flows->pdata[i];
        size_t count = addresses_up_to(graph->nodes, function->entry);
        if (count && flow_node_at(graph, count - 1)->address == function->entry &&
            flow_node_at(graph, count - 1)->is_optimised)
            return true;
    }
    return false;
}

/* LLVM's debug information does not always say. gcc's does, but for a function with an `optimize` attribute.
 */
static bool is_optimised_throughout(const struct unit *unit, const struct module_counts *counts)
{
    for (guint i = 0; i < unit->scopes->len && !unit->is_optimised && !unit->is_gcc; i++)
        if (shows_optimisation(counts, &g_array_index(unit->scopes, struct scope, i)))
            return true;
    return unit->is_optimised;
}

static enum branch_code code_of(bool is_optimised, const struct module_counts *counts,
                                const struct scope *function)
{
    if (counts->lacks_flow)
        return CODE_WITHOUT_FLOW;
    if (is_optimised || shows_optimisation(counts, function))
        return CODE_OPTIMISED;
    return is_measured(counts, function) ? CODE_PLAIN : CODE_NOT_MEASURED;
}

void branch_count_unit(struct coverage_tally *tally, const struct module_counts *counts,
                       const struct module_symbols *module, const struct unit *unit, uint32_t unit_index)
{
    struct unit_work work = {.tally = tally, .module = module, .unit = unit};
    struct number_map entries = {0};
    bool is_optimised = is_optimised_throughout(unit, counts);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(unit->scopes, struct scope, i);
        const char *path = scope->function->file;
        void *file = NULL;
        if (path && !g_hash_table_lookup_extended(shown, path, NULL, &file))
            g_hash_table_insert(shown, (void *)path, file = coverage_tally_native_file(tally, path, module));
        if (!file || ranges_owner(module->debug->unit_ranges, scope->entry) != unit_index)
            continue;
        /* A function that is shown may be inlined into one that is not. */
        const struct scope *outermost = unit_outermost_scope(unit, scope);
        enum branch_code code = code_of(is_optimised, counts, outermost);
        branch_tally_add_code(tally->branches, function_key(scope->function), code,
                              may_have_run(counts, scope));
        if (code != CODE_PLAIN || number_map_get(&entries, outermost->entry))
            continue;
        number_map_put(&entries, outermost->entry, 1);
        for (guint k = 0; k < counts->flows->len; k++)
            count_function(&work, counts->flows->pdata[k], outermost);
    }
    number_map_deinit(&entries);
}
