/* What a page is to show. */
#ifndef DECODER_REPORT_HTML_PAGE_CONTENTS_H
#define DECODER_REPORT_HTML_PAGE_CONTENTS_H

#include "decoder/analysis/combined/profiles.h"

/* The heap has its rows, by line, and the calls have their tree. */
struct page_contents {
    const struct profiles *profiles;
    const struct profiles *baseline; /* if not NULL, the flame graphs show the change from it */
    const char *narrowing;           /* the flags that limited what was counted, or NULL */
    bool with_sources;
};

#endif
