/* The line on which each function of a tracefile starts, chosen so that lcov 1 and lcov 2 both accept it.
 *
 * lcov 2 wants a count on that line. In C and C++ it also takes a function to end where the next one starts,
 * and refuses the file unless a function ran just if one of those lines did. A true end line would settle it,
 * but lcov 1 reads one as the function's name. So a function inside another is put on the outer one's line,
 * where it keeps its own name and count:
 *
 *     1  int main()
 *     2  {                                  FN:2,main
 *     3      auto never = [] { work(); };   FN:2,main::{lambda}::operator()
 *     4      return 0;                      from line 3, the lambda would seem to hold this line, which ran
 */
#ifndef DECODER_REPORT_EXPORT_LCOV_LAYOUT_H
#define DECODER_REPORT_EXPORT_LCOV_LAYOUT_H

#include "decoder/analysis/coverage/coverage_profile.h"

struct lcov_layout {
    GArray *lines;    /* struct coverage_line: the file's, and one for each function that has none */
    uint32_t *starts; /* for each function; 0 if every count in the file contradicts its own */
};

void lcov_layout_init(struct lcov_layout *layout, const struct coverage_file *file);
void lcov_layout_deinit(struct lcov_layout *layout);

#endif
