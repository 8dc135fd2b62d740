/* The functions written in a Rust source. rustc makes no code and no DWARF for a generic one that is never
 * instantiated, so only the text shows that a report lacks it. */
#ifndef DECODER_ANALYSIS_COVERAGE_RUST_FUNCTIONS_H
#define DECODER_ANALYSIS_COVERAGE_RUST_FUNCTIONS_H

#include <glib.h>
#include <stdint.h>

struct written_function {
    uint32_t first_line, last_line;
};

/* struct written_function for each that has a body and is not inside another. The caller unrefs the array. */
GArray *rust_functions_find(const GPtrArray *lines);

#endif
