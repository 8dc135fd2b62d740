/* What deserves attention in a heap, most urgent first and in words: `report` and the HTML overview lead
 * with these. A heap with nothing wrong gives no finding that speaks of a leak. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_FINDINGS_H
#define DECODER_ANALYSIS_HEAP_HEAP_FINDINGS_H

#include "decoder/analysis/heap/heap_rows.h"

enum finding_kind {
    FINDING_LOST, /* by a scan */
    FINDING_GROWTH,
    FINDING_UNFREED,  /* live when a process exited */
    FINDING_RESIDENT, /* resident memory that the live heap does not explain */
    FINDING_PEAK,
    FINDING_LIVE, /* held by a process that runs on, or was killed */
    FINDING_CHURN,
};

enum { FINDING_MAX_FRAMES = 4 };

struct finding {
    enum finding_kind kind;
    const char *name;  /* the kind as a word: "growth" */
    bool is_warning;   /* likely a fault, not only a fact */
    char *text;        /* one sentence, without the position */
    const char *flags; /* of the command that shows more: `leaks` for what is lost, else `heap` */
    /* The line to look at, then its callers on the stack that weighs most. */
    const struct frame *frames[FINDING_MAX_FRAMES];
    size_t frame_count;
    uint32_t site;                  /* that stack's; unset with no frames */
    double series[HEAP_MAX_SLICES]; /* its live bytes through the run */
    size_t series_count;            /* 0 where they say nothing */
};

/* An array of struct finding, which the caller unrefs. `rows` are by line, and are left in any order. */
GArray *heap_findings(struct heap_rows *rows);

#endif
