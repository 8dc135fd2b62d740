/* Compilers file their own jumps and clean-up code under braces, so such a line's count need not be that of
 * what a reader sees there. clang puts the end of one handler on "} catch (double) {", and the start of the
 * next one elsewhere. The line table cannot tell a brace from a statement; the source can. */
#ifndef DECODER_ANALYSIS_COVERAGE_BRACE_LINES_H
#define DECODER_ANALYSIS_COVERAGE_BRACE_LINES_H

#include "decoder/analysis/coverage/coverage_profile.h"

/* Removes the 0 of a closing brace whose block ran, and the count of a `catch`, `else`, endless loop or label
 * that disagrees with the first line under it. In optimised code, also that of a line that starts with && or
 * ||. Does nothing if the source cannot be read. */
void brace_lines_check(struct coverage_file *file);

#endif
