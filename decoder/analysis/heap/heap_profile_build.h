/* Makes a heap profile: replays the events, classifies what was never freed, and adds up the totals. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_PROFILE_BUILD_H
#define DECODER_ANALYSIS_HEAP_HEAP_PROFILE_BUILD_H

#include "decoder/analysis/heap/heap_profile.h"

/* Streams the recording. Fails when it has no heap, or no thread matches. */
struct heap_profile *heap_profile_build(struct recording *recording, struct symbols *symbols,
                                        const struct heap_options *options, struct error *error);

#endif
