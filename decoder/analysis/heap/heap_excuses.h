/* Live bytes that are no leak: what the runtimes keep until exit, and what the user suppresses. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_EXCUSES_H
#define DECODER_ANALYSIS_HEAP_HEAP_EXCUSES_H

#include "decoder/analysis/heap/heap_profile.h"

/* Changes the sites' costs. `suppressions` may be NULL. */
void heap_excuses_apply(struct heap_profile *profile, const struct suppressions *suppressions);

#endif
