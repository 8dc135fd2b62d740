#include "decoder/analysis/coverage/coverage_unit.h"

#include "decoder/analysis/coverage/branch_unit.h"
#include "decoder/analysis/coverage/coroutines.h"
#include "decoder/analysis/coverage/optimised_lines.h"
#include "decoder/analysis/coverage/zero_proof.h"

enum { SHORT_JUMP_SIZE = 2, LONG_JUMP_SIZE = 5 };

struct counter {
    struct coverage_tally *tally;
    const struct module_counts *counts;
    const struct module_symbols *module;
    const struct unit *unit;
    uint32_t unit_index;
    GHashTable *files;     /* struct file_tally by interned path */
    GHashTable *functions; /* struct unit_function by struct source_function */
    GArray *sites;
    struct coroutines *coroutines;
    bool *running_scopes; /* by scope: some of its code ran, or of what is inlined in it */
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
        if (file && counter->unit->is_optimised)
            zero_proof_mark_optimised(file_tally_zero_proof(file));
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

/* The blocks that have some of a row's code. */
struct row_blocks {
    struct run_count most;
    bool has_call;
};

static struct row_blocks blocks_of(const struct counter *counter, const struct line_row *row)
{
    const GArray *blocks = counter->counts->blocks;
    struct row_blocks result = {.most.is_measured = true};
    size_t first = addresses_up_to(blocks, row->address);
    for (size_t index = first - (first > 0); index < blocks->len && row[1].address > row->address; index++) {
        const struct counted_block *block = &g_array_index(blocks, struct counted_block, index);
        uint64_t end = block->address + block->size;
        if (block->address >= row[1].address)
            break;
        if (end <= row->address)
            continue;
        result.most.count = MAX(result.most.count, runs_of(block).count);
        result.most.is_measured &= runs_of(block).is_measured;
        result.has_call |= block->ends_in_call && end <= row[1].address;
    }
    return result;
}

static bool *running_flag(const struct counter *counter, const struct scope *scope)
{
    return &counter->running_scopes[scope - (const struct scope *)counter->unit->scopes->data];
}

static void find_running_scopes(struct counter *counter)
{
    const GArray *rows = counter->unit->rows;
    for (size_t i = 0; i + 1 < rows->len; i++) {
        const struct line_row *row = &g_array_index(rows, struct line_row, i);
        if (!row->file || !is_own(counter, row->address) || blocks_of(counter, row).most.count == 0)
            continue;
        for (const struct scope *scope = unit_innermost_scope(counter->unit, row->address);
             scope && !*running_flag(counter, scope); scope = unit_parent_scope(counter->unit, scope))
            *running_flag(counter, scope) = true;
    }
}

/* The linker's name for a copy that is not inlined, or NULL. */
static const char *symbol_of(const struct counter *counter, const struct scope *scope)
{
    return scope->parent == NO_INDEX ? symbol_table_find(counter->module->table, scope->entry) : NULL;
}

/* A piece that was split from a function is entered after that function, which has counted the call. */
static bool is_piece(const struct counter *counter, const struct scope *scope)
{
    const char *symbol = symbol_of(counter, scope);
    g_autofree char *suffix = symbol ? name_part_suffix(symbol) : NULL;
    const struct coroutine_part *part = coroutines_part(counter->coroutines, scope);
    return suffix || (part && part->role != COROUTINE_RAMP) || unit_is_rejoined_part(counter->unit, scope);
}

static struct run_count entries_of(const struct counter *counter, const struct scope *scope)
{
    if (scope->parent != NO_INDEX) {
        /* The optimiser may have made a way in that passes the entry by. */
        struct run_count entries = runs_of(block_at(counter, scope->entry));
        entries.is_measured &= entries.count > 0 || !*running_flag(counter, scope);
        return entries;
    }
    const struct counted_function *function = function_at(counter, scope->entry);
    return (struct run_count){function ? function->entries : 0, function && !function->not_measured};
}

static void count_functions(struct counter *counter)
{
    for (size_t i = 0; i < counter->unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(counter->unit->scopes, struct scope, i);
        const struct coroutine_part *part = coroutines_part(counter->coroutines, scope);
        if (!scope->function->name || !file_of(counter, scope->function->file) ||
            !is_own(counter, scope->entry) || (part && !part->coroutine))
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
        if (function && function->entries.count > 0 && !*running_flag(counter, scope))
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
    site.address = address;
    site.block = block ? block->address : 0;
    site.copy = scope && !unit->marks_statements ? (uintptr_t)scope : block ? block->function : 0;
    site.line = row->line;
    site.column = row->column ? row->column : UINT32_MAX;
    site.function = function ? function->number : COVERAGE_NO_FUNCTION;
    site.heading = owner ? owner->function->line : 0;
    site.is_inlined = owner && owner->parent != NO_INDEX;
    site.is_in_running_copy = owner && *running_flag(counter, owner);
    const struct coroutine_part *part = coroutines_part(counter->coroutines, scope);
    if (part && part->coroutine && !unit->is_optimised) {
        site.copy = (uintptr_t)part->coroutine;
        site.coroutine_part = part->role;
    }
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

static bool follows_idle_block(const struct counter *counter, uint64_t address,
                               const struct counted_block *block)
{
    if (!block || address != block->address || address == block->function)
        return false;
    const struct counted_block *before = block_at(counter, address - 1);
    return before && before->count == 0;
}

/* A row's code can run on into further blocks. LLVM starts a new row where that code is not the line's, but
 * gcc does not. Only its last row is known to go on: with the epilogue, which each `return` jumps to. */
static bool owns_all_its_blocks(const struct counter *counter, const struct line_row *row,
                                const struct counted_function *function)
{
    const struct unit *unit = counter->unit;
    if (!unit->is_gcc)
        return unit->is_optimised ||
               !coroutines_part(counter->coroutines, unit_innermost_scope(unit, row->address));
    return !unit->is_optimised && function && row[1].address >= function->address + function->size;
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
        if (coroutines_is_machinery(counter->coroutines, unit_innermost_scope(counter->unit, row->address),
                                    row))
            continue;
        struct row_blocks blocks = blocks_of(counter, row);
        struct site site = {.kind = kind_of(counter->unit, row, block),
                            .runs = runs_of(block),
                            .has_code = row[1].address != row->address,
                            .has_call = blocks.has_call,
                            .follows_idle_block = follows_idle_block(counter, row->address, block)};
        if (block && site.has_code && owns_all_its_blocks(counter, row, function))
            site.runs = blocks.most;
        /* A loop may jump back to the function's first instruction. */
        bool is_first_here = i == 0 || !row[-1].file || row[-1].address != row->address;
        if (block && function && is_first_here && row->address == block->function &&
            row[1].address == row->address)
            site.runs.count = function->entries;
        add_site(counter, row, row->address, block, site);
    }
}

/* A line may have no code but what was inlined there. If that ran, the line cannot show 0. */
static void find_running_copies(struct counter *counter)
{
    for (size_t i = 0; i < counter->unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(counter->unit->scopes, struct scope, i);
        if (!*running_flag(counter, scope))
            continue;
        struct file_tally *home = file_of(counter, scope->function->file);
        if (home && !counter->unit->marks_statements)
            zero_proof_add_running_copy(file_tally_zero_proof(home), scope->function->line);
        struct site call = {.file = file_of(counter, scope->call_file),
                            .line = scope->call_line,
                            .function = COVERAGE_NO_FUNCTION,
                            .kind = SITE_REST};
        if (call.file && call.line)
            g_array_append_val(counter->sites, call);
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

static void check_optimised_lines(struct counter *counter, GArray *lines)
{
    g_autoptr(GArray) headings = g_array_new(FALSE, FALSE, sizeof(struct source_line));
    GHashTableIter iterator;
    const struct source_function *source;
    g_hash_table_iter_init(&iterator, counter->functions);
    while (g_hash_table_iter_next(&iterator, (void **)&source, NULL)) {
        struct source_line heading = {file_of(counter, source->file), source->line};
        g_array_append_val(headings, heading);
    }
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct source_line));
    for (size_t i = 0; i < counter->unit->labels->len; i++) {
        const struct source_label *label = &g_array_index(counter->unit->labels, struct source_label, i);
        struct source_line place = {file_of(counter, label->file), label->line};
        g_array_append_val(labels, place);
    }
    optimised_lines_check(lines, headings, labels, counter->unit->marks_statements);
}

static void count_lines(struct counter *counter)
{
    const struct coverage_options *options = counter->tally->options;
    const struct unit *unit = counter->unit;
    bool adds_duplicates = options->tag == COVERAGE_CALLS ? unit->is_optimised : unit->marks_statements;
    g_autoptr(GArray) lines = line_sites_add_up(counter->sites, options->line_rule, adds_duplicates);
    if (unit->is_optimised && options->tag == COVERAGE_STATEMENTS)
        check_optimised_lines(counter, lines);
    for (size_t i = 0; i < lines->len; i++) {
        const struct unit_line *line = &g_array_index(lines, struct unit_line, i);
        file_tally_add_line(line->file, line->line, line->function, line->runs);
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
    g_autofree bool *running_scopes = g_new0(bool, unit->scopes->len);
    struct coroutines *coroutines = coroutines_find(unit, module->table, counts);
    struct counter counter = {tally, counts,    module, unit,       unit_index,
                              files, functions, sites,  coroutines, running_scopes};

    find_running_scopes(&counter);
    count_functions(&counter);
    tally_functions(&counter);
    if (tally->options->tag == COVERAGE_STATEMENTS)
        find_statements(&counter);
    else if (tally->options->tag == COVERAGE_CALLS)
        find_calls(&counter);
    if (tally->options->tag == COVERAGE_STATEMENTS && unit->is_optimised)
        find_running_copies(&counter);
    count_lines(&counter);
    coroutines_free(coroutines);
    branch_count_unit(tally, counts, module, unit, unit_index);
    unit_free(unit);
}
