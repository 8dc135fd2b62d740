/* Takes the count from each line of an optimised unit that its line table cannot prove, and tells the file's
 * zero_proof of the rest. No rule here gives a line a count, so odd formatting can only lose lines. */
#ifndef DECODER_ANALYSIS_COVERAGE_OPTIMISED_LINES_H
#define DECODER_ANALYSIS_COVERAGE_OPTIMISED_LINES_H

#include "decoder/analysis/coverage/line_sites.h"

struct source_line {
    const struct file_tally *file;
    uint32_t line;
};

/* `lines` are as line_sites_add_up gives them. The unit's function `headings` and `labels`, of struct
 * source_line, get sorted. gcc `marks_statements`, while LLVM's table has only the line of each instruction.
 */
void optimised_lines_check(GArray *lines, GArray *headings, GArray *labels, bool marks_statements);

#endif
