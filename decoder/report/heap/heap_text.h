/* The heap on a terminal. */
#ifndef DECODER_REPORT_HEAP_HEAP_TEXT_H
#define DECODER_REPORT_HEAP_HEAP_TEXT_H

#include "decoder/analysis/heap/heap_findings.h"
#include "decoder/analysis/heap/heap_tree.h"

/* The totals, and what they cover. */
void heap_print_summary(const struct heap_profile *profile);

/* Each with its line and callers. */
void heap_print_finding(const struct heap_profile *profile, const struct finding *finding);

void heap_print_rows(const struct heap_rows *rows, size_t limit);
void heap_print_stack(const struct heap_profile *profile, uint32_t stack);
void heap_print_tree(const struct heap_profile *profile, const struct heap_tree *tree, size_t limit);

/* Under a ranking by growth, that there is none; under any other, where there is some. Needs a row. */
void heap_print_growth_hint(const struct heap_rows *rows);

/* Names the first `limit` wrappers of the sites that were shown, or with NULL of all; nothing if none has
 * any. */
void heap_print_folded(const struct heap_folding *folding, const GArray *sites, size_t limit);

#endif
