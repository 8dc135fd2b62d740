/* Tells live bytes that keep rising through a run from caches that level off, buffers that come and go, and
 * results that a program builds. growth_curve.h judges a stack's shape, and this what the program was doing
 * meanwhile. docs/reference/heap.md has the model and its error rates. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_GROWTH_H
#define DECODER_ANALYSIS_HEAP_HEAP_GROWTH_H

#include "decoder/analysis/heap/heap_profile.h"

/* Why a rise may well be harmless. */
enum growth_doubt {
    GROWTH_NO_DOUBT,
    GROWTH_FREED,      /* at the end */
    GROWTH_BUILDING,   /* the program exited, and may have needed the blocks until then */
    GROWTH_WARMING_UP, /* the program runs on, and still reaches new code */
};

/* All zero for what does not grow. */
struct heap_growth {
    double bytes;      /* gained while it rose */
    double per_second; /* meanwhile; for a file without times, per thousand million events */
    uint64_t since;    /* when it began to rise */
    enum growth_doubt doubt;
    bool by_doubling; /* one buffer that doubles, and is not overdue to do so again */
    bool until_idle;  /* it rose as long as the program had work, which ended well before the run */
};

enum { GROWTH_MIN_WARNING_BYTES = 1024 };

struct growth_judge *growth_judge_new(const struct heap_profile *profile);
void growth_judge_free(struct growth_judge *judge);

struct heap_growth growth_of_site(const struct growth_judge *judge, uint32_t site);

/* Sees a leak that is spread thinly over many stacks, and one that a large cache on the same line hides. */
struct heap_growth growth_of_sites(const struct growth_judge *judge, const uint32_t *sites, size_t count);

/* Whether most of their bytes went to modules that Python was importing. */
bool growth_is_import(const struct growth_judge *judge, const uint32_t *sites, size_t count);

void heap_growth_add(struct heap_growth *sum, struct heap_growth part);

static inline bool heap_growth_is_warning(struct heap_growth growth)
{
    return growth.bytes >= GROWTH_MIN_WARNING_BYTES && growth.doubt == GROWTH_NO_DOUBT;
}

#endif
