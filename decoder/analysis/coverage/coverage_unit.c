#include "decoder/analysis/coverage/coverage_unit.h"

enum { SHORT_JUMP_SIZE = 2, LONG_JUMP_SIZE = 5 };

enum site_kind {
    SITE_START, /* of a statement or a call */
    /* clang gives the jump that ends a block to the closing brace, which may share a line with "else if". */
    SITE_CLOSING_JUMP,
    /* Code that gcc's optimiser may have moved. It gives no count, but if it ran, a count of 0 is in doubt.
     */
    SITE_REST,
};

/* One address in the code of a line. */
struct site {
    struct file_tally *file;
    uint64_t copy; /* which copy of the function */
    uint32_t line, column;
    uint32_t function;
    enum site_kind kind;
    struct run_count runs;
};

struct counter {
    struct coverage_tally *tally;
    const struct module_counts *counts;
    const struct module_symbols *module;
    const struct unit *unit;
    uint32_t unit_index;
    GHashTable *files;     /* struct file_tally by interned path */
    GHashTable *functions; /* struct unit_function by struct source_function */
    GArray *sites;
};

struct unit_function {
    const char *symbol;
    struct run_count entries;
    uint32_t number;
};

static struct file_tally *file_of(struct counter *counter, const char *path)
{
    void *file = NULL;
    if (path && !g_hash_table_lookup_extended(counter->files, path, NULL, &file)) {
        file = coverage_tally_native_file(counter->tally, path, counter->module);
        g_hash_table_insert(counter->files, (void *)path, file);
    }
    return file;
}

static bool is_own(const struct counter *counter, uint64_t address)
{
    return ranges_owner(counter->module->debug->unit_ranges, address) == counter->unit_index;
}

static const struct counted_block *block_at(const struct counter *counter, uint64_t address)
{
    const GArray *blocks = counter->counts->blocks;
    size_t count = addresses_up_to(blocks, address);
    const struct counted_block *block =
        count ? &g_array_index(blocks, struct counted_block, count - 1) : NULL;
    return block && address - block->address < block->size ? block : NULL;
}

static const struct counted_function *function_at(const struct counter *counter, uint64_t address)
{
    const GArray *functions = counter->counts->functions;
    size_t count = addresses_up_to(functions, address);
    const struct counted_function *function =
        count ? &g_array_index(functions, struct counted_function, count - 1) : NULL;
    return function && address - function->address < function->size ? function : NULL;
}

static struct run_count runs_of(const struct counted_block *block)
{
    return (struct run_count){block ? block->count : 0, block != NULL};
}

/* The linker's name for a copy that is not inlined, or NULL. */
static const char *symbol_of(const struct counter *counter, const struct scope *scope)
{
    return scope->parent == NO_INDEX ? symbol_table_find(counter->module->table, scope->entry) : NULL;
}

/* A piece that gcc split from a function is entered from that function, which has counted the call. */
static bool is_piece(const struct counter *counter, const struct scope *scope)
{
    const char *symbol = symbol_of(counter, scope);
    g_autofree char *suffix = symbol ? name_part_suffix(symbol) : NULL;
    return suffix || unit_is_rejoined_part(counter->unit, scope);
}

static struct run_count entries_of(const struct counter *counter, const struct scope *scope)
{
    if (scope->parent != NO_INDEX)
        return runs_of(block_at(counter, scope->entry));
    const struct counted_function *function = function_at(counter, scope->entry);
    return (struct run_count){function ? function->entries : 0, function && !function->not_measured};
}

static void count_functions(struct counter *counter)
{
    for (size_t i = 0; i < counter->unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(counter->unit->scopes, struct scope, i);
        if (!scope->function->name || !file_of(counter, scope->function->file) ||
            !is_own(counter, scope->entry))
            continue;
        struct unit_function *function = g_hash_table_lookup(counter->functions, scope->function);
        if (!function) {
            function = g_new(struct unit_function, 1);
            *function = (struct unit_function){.symbol = scope->function->name, .entries.is_measured = true};
            g_hash_table_insert(counter->functions, (void *)scope->function, function);
        }
        if (is_piece(counter, scope))
            continue;
        function->symbol = symbol_of(counter, scope) ?: function->symbol;
        struct run_count entries = entries_of(counter, scope);
        function->entries.count += entries.count;
        function->entries.is_measured &= entries.is_measured;
    }
}

static void tally_functions(struct counter *counter)
{
    GHashTableIter iterator;
    const struct source_function *source;
    struct unit_function *function;
    g_hash_table_iter_init(&iterator, counter->functions);
    while (g_hash_table_iter_next(&iterator, (void **)&source, (void **)&function)) {
        struct file_tally *file = file_of(counter, source->file);
        const char *name = names_demangle(
            counter->module->names, name_is_mangled(function->symbol) ? function->symbol : source->name);
        function->number =
            file_tally_add_function(file, name, function->symbol, source->line, function->entries);
        if (counter->tally->options->tag == COVERAGE_FUNCTIONS && source->line)
            file_tally_add_line(file, source->line, function->number, function->entries);
        /* An inlined function's heading may have no code but the clean-up after an exception. */
        else if (counter->tally->options->tag == COVERAGE_STATEMENTS && source->line &&
                 function->entries.count > 0)
            file_tally_add_line(file, source->line, function->number,
                                (struct run_count){.is_measured = false});
    }
}

/* The copy of the function whose text holds the row: code around it may be of a function that it calls. */
static const struct scope *owner_of(const struct unit *unit, const struct scope *scope,
                                    const struct line_row *row)
{
    while (scope && (scope->function->file != row->file || scope->function->line > row->line))
        scope = unit_parent_scope(unit, scope);
    return scope;
}

/* Whether this copy, or one that it is inlined in, never ran although another of the same function did. */
static bool is_in_idle_copy(const struct counter *counter, const struct scope *scope)
{
    for (; scope; scope = unit_parent_scope(counter->unit, scope)) {
        const struct unit_function *function = g_hash_table_lookup(counter->functions, scope->function);
        if (function && function->entries.count > 0 && entries_of(counter, scope).count == 0)
            return true;
    }
    return false;
}

static void add_site(struct counter *counter, const struct line_row *row, uint64_t address,
                     const struct counted_block *block, struct site site)
{
    const struct unit *unit = counter->unit;
    const struct scope *scope = unit_innermost_scope(unit, address);
    /* gcc marks the start of a statement that left no code, so the code there may be anyone's. */
    bool has_code = !unit->marks_statements || unit_row(unit, address) == row;
    const struct scope *owner = has_code ? owner_of(unit, scope, row) : NULL;
    const struct unit_function *function =
        owner ? g_hash_table_lookup(counter->functions, owner->function) : NULL;

    /* Without such marks, a copy that ran may have lost this line, so one that never ran proves nothing. */
    if (!unit->marks_statements && block && block->count == 0 && is_in_idle_copy(counter, owner))
        return;
    site.file = file_of(counter, row->file);
    site.copy = scope && !unit->marks_statements ? (uintptr_t)scope : block ? block->function : 0;
    site.line = row->line;
    site.column = row->column ? row->column : UINT32_MAX;
    site.function = function ? function->number : COVERAGE_NO_FUNCTION;
    g_array_append_val(counter->sites, site);
}

static enum site_kind kind_of(const struct unit *unit, const struct line_row *row,
                              const struct counted_block *block)
{
    if (unit->marks_statements)
        return row->is_statement ? SITE_START : SITE_REST;
    /* Unoptimised, clang 14 makes every jump long; clang 19 makes it short where that reaches. */
    uint64_t size = row[1].address - row->address;
    bool is_jump = block && !block->ends_in_call && row[1].address == block->address + block->size &&
                   (size == SHORT_JUMP_SIZE || size == LONG_JUMP_SIZE);
    return is_jump && !unit->is_gcc && !unit->is_optimised ? SITE_CLOSING_JUMP : SITE_START;
}

static void find_statements(struct counter *counter)
{
    const GArray *rows = counter->unit->rows;
    for (size_t i = 0; i + 1 < rows->len; i++) {
        const struct line_row *row = &g_array_index(rows, struct line_row, i);
        bool is_empty = !row->is_statement && row[1].address == row->address;
        if (!row->line || is_empty || !file_of(counter, row->file) || !is_own(counter, row->address))
            continue;
        const struct counted_block *block = block_at(counter, row->address);
        const struct counted_function *function = function_at(counter, row->address);
        if (!block && function && !function->not_measured)
            continue;
        struct site site = {.kind = kind_of(counter->unit, row, block), .runs = runs_of(block)};
        /* A loop may jump back to the function's first instruction. */
        bool is_first_here = i == 0 || !row[-1].file || row[-1].address != row->address;
        if (block && function && is_first_here && row->address == block->function &&
            row[1].address == row->address)
            site.runs.count = function->entries;
        add_site(counter, row, row->address, block, site);
    }
}

static void find_calls(struct counter *counter)
{
    const GArray *rows = counter->unit->rows, *blocks = counter->counts->blocks;
    for (size_t i = 0; i + 1 < rows->len; i++) {
        const struct line_row *row = &g_array_index(rows, struct line_row, i);
        if (!row->line || row[1].address == row->address || !file_of(counter, row->file) ||
            !is_own(counter, row->address))
            continue;
        size_t first = addresses_up_to(blocks, row->address);
        for (size_t index = first - (first > 0); index < blocks->len; index++) {
            const struct counted_block *block = &g_array_index(blocks, struct counted_block, index);
            uint64_t last_byte = block->address + block->size - 1;
            if (last_byte >= row[1].address)
                break;
            if (block->ends_in_call && last_byte >= row->address)
                add_site(counter, row, last_byte, block, (struct site){.runs = runs_of(block)});
        }
    }
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_lines(const struct site *a, const struct site *b)
{
    return COMPARE((uintptr_t)a->file, (uintptr_t)b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->copy, b->copy);
}

static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return compare_lines(a, b) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->column, b->column);
}

static uint64_t count_starts(const struct counter *counter, const struct site *sites, size_t count)
{
    const struct coverage_options *options = counter->tally->options;
    bool adds_copies =
        options->tag == COVERAGE_CALLS ? counter->unit->is_optimised : counter->unit->marks_statements;
    uint64_t line = 0, statement = 0;
    for (size_t i = 0; i < count && sites[i].kind == sites[0].kind; i++) {
        if (i > 0 && sites[i].column != sites[i - 1].column) {
            if (options->line_rule == LINE_RULE_FIRST)
                break;
            statement = 0;
        }
        statement = adds_copies ? statement + sites[i].runs.count : MAX(statement, sites[i].runs.count);
        line = MAX(line, statement);
    }
    return line;
}

/* `sites` are those of one line in one copy of a function: by kind, then from left to right. */
static void count_line(const struct counter *counter, const struct site *sites, size_t count)
{
    struct run_count line = {sites->kind == SITE_REST ? 0 : count_starts(counter, sites, count), true};
    uint32_t function = COVERAGE_NO_FUNCTION;
    for (size_t i = 0; i < count; i++) {
        line.is_measured &=
            sites[i].runs.is_measured && (sites[i].kind != SITE_REST || sites[i].runs.count == 0);
        function = MIN(function, sites[i].function);
    }
    if (sites->kind != SITE_REST || !line.is_measured)
        file_tally_add_line(sites->file, sites->line, function, line);
}

static void count_lines(struct counter *counter)
{
    g_array_sort(counter->sites, compare_sites);
    const struct site *sites = (const struct site *)counter->sites->data;
    for (size_t first = 0, end = 0; first < counter->sites->len; first = end) {
        while (end < counter->sites->len && compare_lines(&sites[first], &sites[end]) == 0)
            end++;
        count_line(counter, &sites[first], end - first);
    }
}

void coverage_count_unit(struct coverage_tally *tally, const struct module_counts *counts,
                         const struct module_symbols *module, uint32_t unit_index)
{
    struct unit *unit = debug_info_read_unit(module->debug, unit_index);
    if (!unit)
        return;
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site));
    struct counter counter = {tally, counts, module, unit, unit_index, files, functions, sites};

    count_functions(&counter);
    tally_functions(&counter);
    if (tally->options->tag == COVERAGE_STATEMENTS)
        find_statements(&counter);
    else if (tally->options->tag == COVERAGE_CALLS)
        find_calls(&counter);
    count_lines(&counter);
    unit_free(unit);
}
