/* What one compile unit's DWARF says about its code, in a form that needs libdw no more. */
#ifndef DECODER_SYMBOLS_UNIT_H
#define DECODER_SYMBOLS_UNIT_H

#include <stdbool.h>

#include "decoder/symbols/ranges.h"
#include "decoder/symbols/signature.h"

/* A function as it was written. Unknown strings are NULL. */
struct source_function {
    const char *name; /* mangled where the compiler gave it so */
    const char *file;
    uint32_t line;
    bool is_inlined; /* somewhere, by the compiler's word */
    struct signature signature;
};

/* One copy of a function's code: on its own, or inlined into another scope. */
struct scope {
    const struct source_function *function;
    uint64_t entry;
    uint32_t parent; /* NO_INDEX unless inlined */
    uint32_t call_line, call_column;
    const char *call_file;
};

/* Holds until the next row's address. Several may share one, where a statement left no code. */
struct line_row {
    uint64_t address;
    const char *file; /* NULL after the end of a stretch of code */
    uint32_t line;
    uint32_t column : 31;
    uint32_t is_statement : 1;
};

struct source_label {
    const char *file; /* or NULL */
    uint32_t line;
};

struct unit {
    GArray *rows;   /* struct line_row, in order of address */
    GArray *scopes; /* struct scope, parents first */
    GArray *scope_ranges;
    GArray *labels; /* struct source_label: those of `goto`, once for each copy */
    GHashTable *functions;
    bool is_gcc, is_optimised;
    /* Each statement row stands for one copy of one statement's start, as in gcc's optimised output.
     * Otherwise a statement has a row wherever its code is resumed. */
    bool marks_statements;
};

void unit_free(struct unit *unit);

/* Each gives NULL for an address that it knows nothing of. */
const struct line_row *unit_row(const struct unit *unit, uint64_t address);
const struct scope *unit_innermost_scope(const struct unit *unit, uint64_t address);

static inline const struct scope *unit_parent_scope(const struct unit *unit, const struct scope *scope)
{
    return scope->parent == NO_INDEX ? NULL : &g_array_index(unit->scopes, struct scope, scope->parent);
}

const struct scope *unit_outermost_scope(const struct unit *unit, const struct scope *scope);

/* Whether the scope is no call, but a piece that gcc split from a function and then inlined back. */
bool unit_is_rejoined_part(const struct unit *unit, const struct scope *scope);

#endif
