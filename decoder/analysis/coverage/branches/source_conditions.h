/* Where in a source's text its author can have written a condition. The machine code of `delete p` is that of
 * `if (p)`, so only the text can tell them apart.
 *
 * The text is cut into clauses: the head of an `if`, a loop or a switch, or else a statement. A position
 * counts if its clause has a condition, or if it may be that of a macro. In doubt, it counts. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRANCHES_SOURCE_CONDITIONS_H
#define DECODER_ANALYSIS_COVERAGE_BRANCHES_SOURCE_CONDITIONS_H

#include "decoder/analysis/coverage/branches/source_tokens.h"

enum source_condition {
    SOURCE_MAY_BRANCH = 1 << 0,
    SOURCE_SHORT_CIRCUITS = 1 << 1, /* its clause has && or || */
};

/* `lines` holds strings. */
struct source_conditions *source_conditions_new(const GPtrArray *lines, enum source_language language);
void source_conditions_free(void *conditions);

/* A set of enum source_condition. `conditions` may be NULL, for text that is not known, and `column` 0. */
unsigned source_conditions_at(const struct source_conditions *conditions, uint32_t line, uint32_t column);

/* Whether the clause at a position reaches that other line. In doubt, true for a later one. */
bool source_conditions_reach(const struct source_conditions *conditions, uint32_t line, uint32_t column,
                             uint32_t other_line);

#endif
