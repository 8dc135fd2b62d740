/* Judges one process's blocks by its scan, and adds the verdicts to a profile's sites. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REACH_TALLY_H
#define DECODER_ANALYSIS_HEAP_HEAP_REACH_TALLY_H

#include "decoder/analysis/heap/heap_replay_state.h"
#include "decoder/analysis/leaks/block_set.h"
#include "decoder/analysis/leaks/scanned_memory.h"

enum unknown_blocks {
    UNKNOWN_NONE,
    UNKNOWN_FEW, /* one that is being moved, or a few from around a fork */
    UNKNOWN_MANY
};

/* `set` is indexed. */
void heap_reach_tally(struct replay *replay, struct block_set *set, const struct scanned_memory *memory,
                      enum unknown_blocks unknown, bool has_script_heap);

/* Once suppressions have marked the sites. As for LeakSanitizer, what suppressed blocks lead to is
 * suppressed. */
void heap_reach_finish(struct heap_profile *profile);

#endif
