/* Plays a recording's events into a profile's sites and timeline. */
#ifndef DECODER_ANALYSIS_HEAP_REPLAY_H
#define DECODER_ANALYSIS_HEAP_REPLAY_H

#include "decoder/analysis/heap_selection.h"

/* The timeline must be initialised. With `by_events` its positions count heap events in place of time.
 * Returns how many there were in the time asked for. */
uint64_t heap_replay(struct heap_profile *profile, struct heap_selection *selection, bool by_events);

#endif
