/* Takes the count from each line of an optimised unit that its line table cannot prove, and tells the file's
 * zero_proof of the rest. No rule here gives a line a count, so odd formatting can only lose lines. */
#ifndef DECODER_ANALYSIS_COVERAGE_OPTIMISED_LINES_H
#define DECODER_ANALYSIS_COVERAGE_OPTIMISED_LINES_H

#include "decoder/analysis/coverage/line_sites.h"

/* Where a function starts in the source. */
struct heading {
    const struct file_tally *file;
    uint32_t line;
};

/* `lines` are as line_sites_add_up gives them; `headings` are the unit's, and get sorted. gcc
 * `marks_statements`, while LLVM's table has only the line of each instruction. */
void optimised_lines_check(GArray *lines, GArray *headings, bool marks_statements);

#endif
