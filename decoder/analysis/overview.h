/* One analysis of each kind that a recording holds, with the default options. */
#ifndef DECODER_ANALYSIS_OVERVIEW_H
#define DECODER_ANALYSIS_OVERVIEW_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/heap/heap_findings.h"
#include "decoder/analysis/jit_profile.h"

struct heap_overview {
    struct heap_profile *profile;
    struct heap_folding *folding;
    struct heap_rows *rows; /* by line */
    GArray *findings;       /* struct finding */
};

/* What was not recorded is NULL. The last three are borrowed. */
struct overview {
    struct recording *recording;
    struct heap_overview heap, mappings;
    struct call_profile *calls;
    struct coverage_profile *coverage;
    struct jit_profile *jit;
};

/* Takes over the profile and its folding. */
void heap_overview_init(struct heap_overview *heap, struct heap_profile *profile,
                        struct heap_folding *folding);
void heap_overview_deinit(struct heap_overview *heap);

#endif
