/* System libraries are not rewritten unless --modules names them. Where one seems to have done most of the
 * work, as libsqlite3 does for the sqlite3 shell, a note says how to measure it. */
#ifndef DECODER_ANALYSIS_UNMEASURED_SKIPPED_LIBRARIES_H
#define DECODER_ANALYSIS_UNMEASURED_SKIPPED_LIBRARIES_H

#include "decoder/read/coverage/counts.h"
#include "decoder/symbols/symbols.h"

struct self_time {
    const struct location *function;
    uint64_t ns;
};

/* The evidence: the blocks that ran explain less than half of the CPU time, and some of them call the
 * library.
 */
void skipped_libraries_judge_counts(const struct counts *counts, struct symbols *symbols,
                                    struct problems *problems);

/* The evidence: most self time is in functions that call the library, and it is not mostly waiting. `times`
 * holds a struct self_time for each function. */
void skipped_libraries_judge_times(const struct counts *counts, const GArray *times, struct symbols *symbols,
                                   struct problems *problems);

#endif
