/* Tells live bytes that keep rising through a run from caches that level off and buffers that come and go. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_GROWTH_H
#define DECODER_ANALYSIS_HEAP_HEAP_GROWTH_H

#include "decoder/analysis/heap/heap_profile.h"

/* All zero for what does not grow. */
struct heap_growth {
    double bytes;      /* gained while it rose */
    double per_second; /* at its recent pace; for a file without times, per thousand million events */
    double share;      /* of the run during which it rose, from 0 to 1 */
    bool in_steps;     /* one buffer that doubles, and is not overdue to do so again */
    bool until_idle;   /* it rose as long as the program had work, which ended well before the run */
};

struct growth_judge *growth_judge_new(const struct heap_profile *profile);
void growth_judge_free(struct growth_judge *judge);

struct heap_growth growth_of_site(const struct growth_judge *judge, uint32_t site);

/* Sees a leak that is spread thinly over many stacks, and one that a large cache on the same line hides. */
struct heap_growth growth_of_sites(const struct growth_judge *judge, const uint32_t *sites, size_t count);

#endif
