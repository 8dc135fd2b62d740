/* Replays a ring's summaries, and the frees of blocks that only they hold. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_RING_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_RING_H

#include "decoder/analysis/heap/heap_replay_state.h"

void replay_summary(struct replay *replay, const struct event *event);
void replay_free_summarised(struct replay *replay, const struct event *event);

#endif
