/* One self-contained page with a view of each kind that was recorded. Whatever came from the target is in
 * the page as JSON alone, and its script only ever makes text nodes of it. */
#ifndef DECODER_REPORT_HTML_HTML_REPORT_H
#define DECODER_REPORT_HTML_HTML_REPORT_H

#include <stdio.h>

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/heap/heap_rows.h"
#include "decoder/analysis/jit_profile.h"

/* The results for one recording; NULL for a kind that it does not have. */
struct html_subject {
    struct recording *recording;
    struct symbols *symbols;
    struct heap_rows *heap;     /* by line */
    struct call_profile *calls; /* with its tree */
    struct coverage_profile *coverage;
    struct jit_profile *jit;
};

struct html_report {
    const struct html_subject *subject;
    const struct html_subject *baseline; /* if not NULL, the flame graphs show the change from it */
    const char *narrowing;               /* the flags that limited what was counted, or NULL */
    bool with_sources;
};

void html_report_write(const struct html_report *report, FILE *out);

#endif
