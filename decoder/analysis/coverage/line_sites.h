/* What one unit's line table and the counts of its blocks say about source lines. */
#ifndef DECODER_ANALYSIS_COVERAGE_LINE_SITES_H
#define DECODER_ANALYSIS_COVERAGE_LINE_SITES_H

#include "decoder/analysis/coverage/coverage_tally.h"

enum site_kind {
    SITE_START, /* of a statement or a call */
    /* clang gives the jump that ends a block to the closing brace, which may share a line with "else if". */
    SITE_CLOSING_JUMP,
    /* Code that the optimiser may have moved. It gives no count, but if it ran, a count of 0 is in doubt. */
    SITE_REST,
};

/* One address in the code of a line. */
struct site {
    struct file_tally *file;
    uint64_t address;
    uint64_t block; /* its address */
    uint64_t copy;  /* which copy of the function */
    uint32_t line, column;
    uint32_t function, heading; /* the line where that function starts */
    uint32_t coroutine_part;    /* numbered from 1; the parts of a coroutine are one copy */
    enum site_kind kind;
    struct run_count runs;
    bool has_code; /* gcc also marks statements that left none */
    bool has_call;
    bool is_inlined, is_in_running_copy;
    /* The first address of a block that ran, right after one that did not. A mark here may end that one. */
    bool follows_idle_block;
};

/* A line, with all its copies in the unit added up. */
struct unit_line {
    struct file_tally *file;
    const struct site *sites;
    size_t site_count;
    uint32_t line, function;
    struct run_count runs;
    bool has_start;     /* else it has only SITE_REST */
    bool follows_label; /* set for optimised code only */
};

/* Sorts the sites, and returns their struct unit_line by file and line, which point into them. With
 * `adds_duplicates`, two sites in one column of one copy are duplicates of a statement, and else its parts.
 */
GArray *line_sites_add_up(GArray *sites, enum line_rule rule, bool adds_duplicates);

#endif
