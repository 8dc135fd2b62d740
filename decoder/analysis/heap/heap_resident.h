/* Why a resident size is larger than the live heap, and which running process holds most: the figures that
 * reports show, and the findings that they lead to. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_RESIDENT_H
#define DECODER_ANALYSIS_HEAP_HEAP_RESIDENT_H

#include "decoder/analysis/heap/heap_fold.h"

/* The pins of one line. */
struct pinning_line {
    const struct frame *frame;
    struct pin sum; /* its site is the one that pins most */
};

/* `text` is NULL if there is nothing to say, and else the caller's. */
struct resident_finding {
    GString *text;
    bool is_warning;
    uint32_t site; /* the one to look at, or NO_SITE */
};

/* Before the replay, so that the kernel's figures are as near as can be to the moment of the recording's. */
void heap_resident_begin(struct heap_profile *profile, const struct heap_options *options);
void heap_resident_finish(struct heap_profile *profile);

/* That of the running processes. Else that of one process: when it was most fragmented, or else largest. NULL
 * if there is none. */
const struct breakdown *heap_resident_breakdown(const struct heap_profile *profile);

/* Why there is none, as a clause. */
const char *heap_resident_why_unmeasured(const struct heap_profile *profile);

bool heap_resident_is_fragmented(const struct heap_profile *profile, const struct breakdown *breakdown);

/* An array of struct pinning_line, the worst first: those that pin a thousandth of the resident size. */
GArray *heap_resident_pinning_lines(const struct heap_profile *profile, const struct heap_folding *folding,
                                    const struct breakdown *breakdown);

struct resident_finding heap_resident_finding(const struct heap_profile *profile,
                                              const struct heap_folding *folding);

/* Of a tree that runs. */
struct resident_finding heap_resident_largest_process(const struct heap_profile *profile);

#endif
