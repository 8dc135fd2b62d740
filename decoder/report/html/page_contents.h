/* What a page is to show: results of the analyses that the commands print. */
#ifndef DECODER_REPORT_HTML_PAGE_CONTENTS_H
#define DECODER_REPORT_HTML_PAGE_CONTENTS_H

#include "decoder/analysis/calls/call_slowest.h"
#include "decoder/analysis/calls/call_waits.h"
#include "decoder/analysis/combined/profiles.h"
#include "decoder/analysis/combined/scopes.h"
#include "decoder/analysis/diff/comparison.h"

struct page_slowest {
    const char *wanted; /* as `calls --slowest` would be given it */
    struct call_slowest *result;
};

/* The whole run, or one process or thread by itself. */
struct page_scope {
    struct scope_choice choice;
    struct profiles profiles; /* the heap has its rows, by line; the calls have their tree and edges */
    GArray *slowest;          /* struct page_slowest */
    struct call_waits *waits; /* NULL without library calls */
    /* Kept apart from the recording's, as a ring may lose single calls or a thread's share and still have
     * every total. */
    struct problems problems, slow_problems;
};

/* All zero is empty. It owns the results. */
struct page_contents {
    GPtrArray *scopes;               /* struct page_scope *, the whole run first */
    struct heap_profile *by_process; /* NULL with one process, or no heap */
    GArray *ranked_processes;        /* uint32_t */
    struct profiles *baseline;       /* NULL unless two runs are compared */
    struct comparison *comparisons[COMPARISON_KIND_COUNT];
    const char *const *source_maps;
    const char *narrowing; /* the flags that limited what was counted, or NULL */
    bool with_sources;
};

struct page_scope *page_contents_add_scope(struct page_contents *contents, struct scope_choice choice);
void page_contents_deinit(struct page_contents *contents);

static inline const struct profiles *page_contents_whole(const struct page_contents *contents)
{
    return &((const struct page_scope *)contents->scopes->pdata[0])->profiles;
}

static inline bool page_scope_is_whole(const struct page_scope *scope)
{
    return scope->choice.process == NO_PROCESS;
}

#endif
