/* Replays a process's mappings, resident size and end. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_PROCESS_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_PROCESS_H

#include "decoder/analysis/heap/heap_replay_state.h"

void replay_mapping(struct replay *replay, const struct event *event);
void replay_resident(struct replay *replay, const struct event *event);
void replay_process_end(struct replay *replay, const struct event *event);
void process_state_clear(void *pointer);

#endif
