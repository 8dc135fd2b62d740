#include "decoder/analysis/coverage/coroutines.h"

#include <string.h>

#include "decoder/symbols/names.h"

/* Before any of the author's code, a ramp calls operator new, get_return_object and initial_suspend, and a
 * body the await_resume of that suspension. */
enum { RAMP_SET_UP_CALLS = 3, BODY_SET_UP_CALLS = 1 };

struct coroutines {
    GHashTable *parts;          /* struct coroutine_part by scope */
    GHashTable *closing_braces; /* struct line_row: gcc files the dispatch of each resumption there */
};

static unsigned hash_position(const void *pointer)
{
    const struct line_row *row = pointer;
    return row->line;
}

static int is_same_position(const void *left, const void *right)
{
    const struct line_row *a = left, *b = right;
    return a->file == b->file && a->line == b->line && a->column == b->column;
}

/* Other languages have dots in their names. clang's parts have the function's name and a suffix; gcc's have a
 * mangled name of their own. */
static enum coroutine_role role_of(const struct unit *unit, const struct scope *scope, const char *symbol)
{
    const char *suffix = strrchr(symbol, '.'), *name = scope->function->name;
    if (!suffix ||
        !(unit->is_gcc ? name_is_mangled(symbol)
                       : name && g_str_has_prefix(symbol, name) && symbol + strlen(name) == suffix))
        return 0;
    if (strcmp(suffix, ".resume") == 0 || strcmp(suffix, ".actor") == 0)
        return COROUTINE_BODY;
    return strcmp(suffix, ".destroy") == 0 || strcmp(suffix, ".cleanup") == 0 ? COROUTINE_HELPER : 0;
}

static const struct line_row *first_row(const struct unit *unit, const struct scope *scope)
{
    size_t before = addresses_up_to(unit->rows, scope->entry - 1);
    for (size_t i = before; i < unit->rows->len; i++) {
        const struct line_row *row = &g_array_index(unit->rows, struct line_row, i);
        if (row->file)
            return row->address == scope->entry ? row : NULL;
    }
    return NULL;
}

/* The row of the scope's own code that stands last in the source. */
static const struct line_row *closing_brace(const struct unit *unit, const struct scope *scope,
                                            const struct line_row *first)
{
    const struct line_row *last = first, *end = (struct line_row *)unit->rows->data + unit->rows->len - 1;
    for (const struct line_row *row = first; row < end; row++) {
        const struct scope *innermost = unit_innermost_scope(unit, row->address);
        if (unit_outermost_scope(unit, innermost) != scope)
            break;
        if (innermost == scope && row->file == first->file && row[1].address != row->address &&
            (row->line > last->line || (row->line == last->line && row->column > last->column)))
            last = row;
    }
    return last;
}

static uint64_t set_up_end(const struct module_counts *counts, uint64_t entry, unsigned calls)
{
    for (size_t i = addresses_up_to(counts->blocks, entry - 1); i < counts->blocks->len; i++) {
        const struct counted_block *block = &g_array_index(counts->blocks, struct counted_block, i);
        if (block->function != entry)
            break;
        if (block->ends_in_call && --calls == 0)
            return block->address;
    }
    return entry;
}

/* clang gives every part the ramp's name. Returns those names as a set. */
static GHashTable *find_split_names(const struct unit *unit, const struct symbol_table *table)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < unit->scopes->len && !unit->is_gcc; i++) {
        const struct scope *scope = &g_array_index(unit->scopes, struct scope, i);
        const char *symbol = scope->parent == NO_INDEX ? symbol_table_find(table, scope->entry) : NULL;
        if (symbol && role_of(unit, scope, symbol) == COROUTINE_BODY)
            g_hash_table_add(names, (void *)scope->function->name);
    }
    return names;
}

/* From clang 19 on, each call of await_suspend has one, which is inlined even at -O0. */
static bool is_suspend_wrapper(const struct scope *scope)
{
    return scope->function->name && strstr(scope->function->name, ".__await_suspend_wrapper");
}

static void add_part(struct coroutines *coroutines, const struct scope *scope, struct coroutine_part part)
{
    g_hash_table_insert(coroutines->parts, (void *)scope, g_memdup2(&part, sizeof part));
}

struct coroutines *coroutines_find(const struct unit *unit, const struct symbol_table *table,
                                   const struct module_counts *counts)
{
    struct coroutines *coroutines = g_new(struct coroutines, 1);
    *coroutines = (struct coroutines){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                      g_hash_table_new(hash_position, is_same_position)};
    g_autoptr(GHashTable) names = find_split_names(unit, table);
    for (size_t i = 0; i < unit->scopes->len; i++) {
        const struct scope *scope = &g_array_index(unit->scopes, struct scope, i);
        const char *symbol = scope->parent == NO_INDEX ? symbol_table_find(table, scope->entry) : NULL;
        if (is_suspend_wrapper(scope))
            add_part(coroutines, scope, (struct coroutine_part){.role = COROUTINE_HELPER});
        if (!symbol)
            continue;
        const char *name = scope->function->name ? g_hash_table_lookup(names, scope->function->name) : NULL;
        struct coroutine_part part = {.role = role_of(unit, scope, symbol)
                                                  ?: name ? COROUTINE_RAMP
                                                          : 0,
                                      .coroutine = name};
        const struct line_row *first = part.role ? first_row(unit, scope) : NULL;
        if (!first)
            continue;
        part.first_line = first->line;
        if (name && !unit->is_optimised)
            part.set_up_end = set_up_end(counts, scope->entry,
                                         part.role == COROUTINE_RAMP ? RAMP_SET_UP_CALLS : BODY_SET_UP_CALLS);
        if (part.role == COROUTINE_BODY && unit->is_gcc)
            g_hash_table_add(coroutines->closing_braces, (void *)closing_brace(unit, scope, first));
        add_part(coroutines, scope, part);
    }
    return coroutines;
}

void coroutines_free(struct coroutines *coroutines)
{
    g_hash_table_unref(coroutines->parts);
    g_hash_table_unref(coroutines->closing_braces);
    g_free(coroutines);
}

const struct coroutine_part *coroutines_part(const struct coroutines *coroutines, const struct scope *scope)
{
    return g_hash_table_lookup(coroutines->parts, scope);
}

bool coroutines_is_machinery(const struct coroutines *coroutines, const struct scope *scope,
                             const struct line_row *row)
{
    if (g_hash_table_contains(coroutines->closing_braces, row))
        return true;
    const struct coroutine_part *part = coroutines_part(coroutines, scope);
    if (!part)
        return false;
    /* The heading and the opening brace count calls, which only the ramp sees. */
    bool is_heading = row->line == part->first_line || row->line == scope->function->line;
    if (is_heading)
        return part->role != COROUTINE_RAMP;
    return part->role == COROUTINE_HELPER || row->address < part->set_up_end;
}
