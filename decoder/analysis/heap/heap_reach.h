/* What scans for leaks add to a heap profile, beyond the figures in each site's cost. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REACH_H
#define DECODER_ANALYSIS_HEAP_HEAP_REACH_H

#include <glib.h>

#include "decoder/analysis/leaks/leak_root.h"

/* A block on the way from a root. */
struct holder_step {
    uint32_t stack;    /* 0 if the block was not recorded */
    uint32_t site;     /* NO_SITE if the profile has none for it */
    bool precedes_gap; /* blocks after it are left out */
};

struct site_reach {
    /* The path that leads to the most of its held bytes in one process, with what it leads to in others. */
    double holder_bytes, holder_blocks; /* both 0: there is none */
    struct leak_root root;
    GArray *steps; /* struct holder_step, without the site's own block; NULL without a path */

    uint32_t owner; /* the site, from 1, whose lost blocks lead to the most of its indirect bytes */
    double owner_bytes;
    double owned_bytes;                    /* the indirect bytes that its own lost blocks lead to */
    uint32_t first_release, release_count; /* in `releases` */
};

/* The indirect blocks of one site that the lost blocks of another lead to. */
struct indirect_share {
    uint32_t owner, site; /* `owner` may be NO_SITE */
    double bytes, blocks;
};

struct heap_reach {
    uint32_t exit_scans, live_scans;
    uint32_t unscanned;        /* processes that should have had a scan */
    const char *first_failure; /* why, for the first of them */
    bool is_lower_bound;
    uint64_t longest_pause_ns;
    GArray *sites;    /* struct site_reach */
    GArray *shares;   /* struct indirect_share */
    GArray *releases; /* struct heap_release: frees, by site */
};

struct heap_reach *heap_reach_new(void);
void heap_reach_free(struct heap_reach *reach);

/* Grows the list as needed. */
struct site_reach *heap_reach_site(const struct heap_reach *reach, uint32_t site);

#endif
