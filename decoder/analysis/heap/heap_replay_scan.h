/* The part of a replay that meets scans for leaks: it knows each process's blocks at its scan, those that a
 * forked child has from its parent too, and says which processes were not scanned, or only in part. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_SCAN_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_SCAN_H

#include "decoder/analysis/heap/heap_replay_state.h"

/* Sets `scans` and `next_inheritance` if the profile has a `reach`. The others do nothing without. */
void replay_scans_begin(struct replay *replay);
void replay_scans_end(struct replay *replay);

/* Before an event at or after `next_inheritance`. */
void replay_inherit_until(struct replay *replay, uint64_t time);

/* For the free of a block that the process did not allocate. */
void replay_free_inherited(struct replay *replay, const struct event *event);

void replay_scan(struct replay *replay, const struct event *event);

/* After the process's state is cleared, so that its table and the graph do not need memory at once. */
void replay_judge_scan(struct replay *replay, const struct event *event);

#endif
