/* Live bytes that are no leak: what the runtimes keep until exit, and what the user suppresses. */
#ifndef DECODER_ANALYSIS_HEAP_LEAK_CLASSIFICATION_H
#define DECODER_ANALYSIS_HEAP_LEAK_CLASSIFICATION_H

#include "decoder/analysis/heap/heap_profile.h"

/* Changes the sites' costs. `suppressions` may be NULL. */
void leak_classification_apply(struct heap_profile *profile, const struct suppressions *suppressions);

#endif
