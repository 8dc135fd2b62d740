/* Decides whether a function is a thin wrapper of the allocator: it allocates on few lines, and its callers
 * choose the size or the fate of the block. The evidence is what was recorded for each caller, then the
 * function's signature and its name. */
#ifndef DECODER_ANALYSIS_HEAP_WRAPPER_EVIDENCE_H
#define DECODER_ANALYSIS_HEAP_WRAPPER_EVIDENCE_H

#include "decoder/analysis/heap/heap_frames.h"

enum { EVIDENCE_MAX_LINES = 5, EVIDENCE_KEPT_CALLERS = 4 };

/* What a function allocated for one call site. */
struct wrapper_call {
    struct frame_walk caller;
    double allocations, bytes;
    double kept_bytes; /* at the peak or at the end */
};

/* All zero but `frame` is no evidence yet. */
struct wrapper_evidence {
    const struct frame *frame; /* one in the function */
    const struct frame *lines[EVIDENCE_MAX_LINES];
    size_t line_count;
    struct frame_walk callers[EVIDENCE_KEPT_CALLERS];
    size_t caller_count;
    unsigned distance;                /* of those callers, in frames */
    double least_size, greatest_size; /* among the callers' mean sizes */
    bool has_keeper, has_freer; /* a caller whose blocks nearly all stay, and one whose blocks mostly go */
    bool reallocates;
};

void wrapper_evidence_add_line(struct wrapper_evidence *evidence, const struct frame *line);

/* Forgets the callers so far. Then add each call site once. */
void wrapper_evidence_start_callers(struct wrapper_evidence *evidence, unsigned distance);
void wrapper_evidence_add_caller(struct wrapper_evidence *evidence, const struct wrapper_call *call);

/* False if no callers could make it a wrapper. */
bool wrapper_evidence_is_possible(const struct wrapper_evidence *evidence,
                                  const struct heap_profile *profile);
bool wrapper_evidence_convinces(const struct wrapper_evidence *evidence, const struct heap_profile *profile);

#endif
