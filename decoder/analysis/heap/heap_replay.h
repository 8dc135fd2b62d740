/* Plays a recording's events into a profile's sites and timeline. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_H

#include "decoder/analysis/heap/heap_selection.h"

/* The timeline must be initialised. Returns the number of events that allocated or mapped. With `by_work` the
 * timeline counts those, not time. */
uint64_t heap_replay(struct heap_profile *profile, struct heap_selection *selection, bool by_work);

#endif
