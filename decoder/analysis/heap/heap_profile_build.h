/* Makes a heap profile: replays the events, classifies what was never freed, and adds up the totals. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_PROFILE_BUILD_H
#define DECODER_ANALYSIS_HEAP_HEAP_PROFILE_BUILD_H

#include "decoder/analysis/heap/heap_profile.h"
#include "decoder/read/bookmark.h"

/* Streams the recording. Fails when it has no heap, or no thread matches. */
struct heap_profile *heap_profile_build(struct recording *recording, struct symbols *symbols,
                                        const struct heap_options *options, struct error *error);

/* Lets each profile of a running recording read only the events since the one before. Open the recording with
 * its bookmark, and make one profile of each opening that is not stale. All zero is the start. */
struct heap_follower {
    struct bookmark bookmark;
    struct kept_replay *by_time, *by_work;
};

void heap_follower_clear(struct heap_follower *follower);

#endif
