#include "decoder/symbols/unit.h"

void unit_free(struct unit *unit)
{
    if (!unit)
        return;
    g_array_unref(unit->rows);
    g_array_unref(unit->scopes);
    g_array_unref(unit->labels);
    g_array_unref(unit->scope_ranges);
    g_hash_table_unref(unit->functions);
    g_free(unit);
}

const struct line_row *unit_row(const struct unit *unit, uint64_t address)
{
    size_t count = addresses_up_to(unit->rows, address);
    const struct line_row *row = count ? &g_array_index(unit->rows, struct line_row, count - 1) : NULL;
    return row && row->file ? row : NULL;
}

const struct scope *unit_innermost_scope(const struct unit *unit, uint64_t address)
{
    uint32_t index = ranges_owner(unit->scope_ranges, address);
    return index == NO_INDEX ? NULL : &g_array_index(unit->scopes, struct scope, index);
}

const struct scope *unit_outermost_scope(const struct unit *unit, const struct scope *scope)
{
    while (scope && scope->parent != NO_INDEX)
        scope = unit_parent_scope(unit, scope);
    return scope;
}

bool unit_is_rejoined_part(const struct unit *unit, const struct scope *scope)
{
    const struct scope *parent = unit_parent_scope(unit, scope);
    return parent && unit->marks_statements && parent->function == scope->function &&
           (scope->call_line == 0 || scope->call_line == scope->function->line);
}
