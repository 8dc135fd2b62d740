/* C++20 coroutines. A compiler splits each into a ramp, which the caller calls, a body, which is entered at
 * each resumption, and helpers that suspend or destroy it. They are counted as one function that was called
 * once. */
#ifndef DECODER_ANALYSIS_COVERAGE_COROUTINES_H
#define DECODER_ANALYSIS_COVERAGE_COROUTINES_H

#include "decoder/read/coverage/module_counts.h"
#include "decoder/symbols/symbol_table.h"
#include "decoder/symbols/unit.h"

/* gcc's ramp has none of the author's code, and needs no role. */
enum coroutine_role { COROUTINE_RAMP = 1, COROUTINE_BODY, COROUTINE_HELPER };

struct coroutine_part {
    enum coroutine_role role;
    const char *coroutine; /* the same pointer in all parts of one of clang's; NULL if it has another name */
    uint32_t first_line;   /* the opening brace, or the heading */
    uint64_t set_up_end; /* clang's code before it finds the frame's fields, under the lines that use them */
};

/* Those of one unit. All arguments must outlast the result. */
struct coroutines *coroutines_find(const struct unit *unit, const struct symbol_table *table,
                                   const struct module_counts *counts);
void coroutines_free(struct coroutines *coroutines);

/* NULL for any other scope. */
const struct coroutine_part *coroutines_part(const struct coroutines *coroutines, const struct scope *scope);

/* Whether the row is the compiler's own work of starting, resuming or destroying, which it files under a line
 * of the author's. `scope` is the innermost at the row, or NULL. */
bool coroutines_is_machinery(const struct coroutines *coroutines, const struct scope *scope,
                             const struct line_row *row);

#endif
