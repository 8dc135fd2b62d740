/* Finds the user's line in each stack: the first frame outside the allocator's wrappers, the libraries that
 * the program calls, and a script's interpreter. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_FOLD_H
#define DECODER_ANALYSIS_HEAP_HEAP_FOLD_H

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/analysis/heap/heap_profile.h"

struct heap_fold_options {
    bool disabled;
    const char *const *wrappers; /* more globs of functions; NULL-terminated, or NULL */
};

enum fold_reason {
    FOLD_NONE,
    FOLD_ASKED,       /* matches one of the options' globs */
    FOLD_EVIDENCE,    /* thin, and its callers choose the size */
    FOLD_STANDARD,    /* the language's own library */
    FOLD_LIBRARY,     /* a system library that the program called */
    FOLD_INTERPRETER, /* working for a script's line */
};

struct heap_wrapper {
    const char *function;
    enum fold_reason reason;
    double allocations;
    bool is_named;
};

struct heap_folding {
    struct frame_walk *charged; /* for each site, its stack from the user's line outward */
    GArray *wrappers;           /* struct heap_wrapper: the project's own first, then the busiest */
    GArray *passes;             /* which site passed which wrapper */
    bool has_interpreter;       /* native frames were folded into the lines of scripts */
};

struct heap_folding *heap_folding_new(const struct heap_profile *profile,
                                      const struct heap_fold_options *options);
void heap_folding_free(struct heap_folding *folding);

/* The names of the wrappers that these sites (uint32_t) passed, in the order of `wrappers`; with NULL, all.
 */
GPtrArray *heap_folding_passed(const struct heap_folding *folding, const GArray *sites);

#endif
