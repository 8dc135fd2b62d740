/* Plays a recording's events into a profile's sites and timeline. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_H

#include "decoder/analysis/heap/heap_selection.h"

/* The timeline must be initialised. Returns the number of events that allocated or mapped. With `by_work` the
 * timeline counts those, not time. */
uint64_t heap_replay(struct heap_profile *profile, struct heap_selection *selection, bool by_work);

/* The same for a recording with a bookmark: it goes on from `*earlier`, or starts if that is NULL, and leaves
 * its state there. The earlier timeline is then extended to `end`. The options must be as they were, and ask
 * for no window, releases, scans or pages. */
struct kept_replay;
uint64_t heap_replay_further(struct kept_replay **earlier, struct heap_profile *profile,
                             struct heap_selection *selection, bool by_work, uint64_t end);
void kept_replay_free(struct kept_replay *kept);

#endif
