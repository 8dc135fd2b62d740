#include "recorder/store/ring/spans.h"

#include <stddef.h>

enum {
    MOST_SPANS = 256,
    OWN_THREAD_WEIGHT = 4,
    FAIR_SHARE = 16 /* of the area: a thread's blocks in one span lose worth as they pass it */
};

struct ranked_span {
    struct span_of_time time;
    uint32_t key;
    uint32_t rank;    /* how many of its key are longer */
    uint64_t longest; /* of its key */
};

struct span_list {
    size_t count;
    struct ranked_span items[MOST_SPANS];
};

static struct span_list ended, unended;

void spans_clear(void)
{
    ended.count = unended.count = 0;
}

static uint64_t length_of(struct span_of_time span)
{
    return span.end > span.start ? span.end - span.start : 1;
}

static struct ranked_span rank(struct span_of_time time, uint32_t key)
{
    struct ranked_span span = {time, key, 0, length_of(time)};
    for (const struct ranked_span *other = ended.items; other < ended.items + ended.count; other++) {
        if (other->key == key && length_of(other->time) >= length_of(time)) {
            span.rank++;
            span.longest = other->longest;
        }
    }
    return span;
}

static bool comes_before(const struct ranked_span *a, const struct ranked_span *b)
{
    return a->rank != b->rank ? a->rank < b->rank : length_of(a->time) > length_of(b->time);
}

bool spans_offer(struct span_of_time time, uint32_t key)
{
    const struct ranked_span span = rank(time, key);
    struct ranked_span *last = ended.items;
    for (struct ranked_span *other = ended.items; other < ended.items + ended.count; other++) {
        if (other->key == key && other->rank >= span.rank) {
            other->rank++;
            other->longest = span.longest;
        }
        last = comes_before(last, other) ? other : last;
    }
    if (ended.count < MOST_SPANS)
        last = &ended.items[ended.count++];
    else if (!comes_before(&span, last))
        return false;
    *last = span;
    return true;
}

void spans_open(uint32_t thread, uint64_t start, uint32_t key)
{
    if (unended.count < MOST_SPANS)
        unended.items[unended.count++] = (struct ranked_span){.time = {start, 0, thread}, .key = key};
}

void spans_close(uint32_t thread, uint64_t start)
{
    for (size_t index = 0; index < unended.count; index++) {
        if (unended.items[index].time.thread == thread && unended.items[index].time.start == start) {
            unended.items[index] = unended.items[--unended.count];
            return;
        }
    }
}

/* From 0 to 1. The blocks at a span's ends come first. One between them goes by what all its thread's would
 * take, so a busy bystander counts for less than the quiet holder of a lock. */
static double affordability(struct span_of_time span, struct span_of_time block, uint64_t size,
                            uint64_t area_size)
{
    if (block.start <= span.start || block.end >= span.end)
        return 1;
    double share = (double)size * (double)length_of(span) / (double)length_of(block) / (double)area_size;
    return share > 2 ? 0 : share * FAIR_SHARE > 1 ? 1 / (share * FAIR_SHARE) : 1;
}

static double worth_for(const struct ranked_span *span, struct span_of_time block, uint64_t size,
                        uint64_t area_size)
{
    double weight = (double)length_of(span->time) / (double)span->longest / (span->rank + 1);
    return weight * affordability(span->time, block, size, area_size) *
           (span->time.thread == block.thread ? OWN_THREAD_WEIGHT : 1);
}

double spans_worth(struct span_of_time block, uint64_t size, uint64_t area_size, uint64_t now)
{
    double best = 0;
    for (const struct ranked_span *span = ended.items; span < ended.items + ended.count; span++) {
        bool overlaps = span->time.start <= block.end && span->time.end >= block.start;
        double worth = overlaps ? worth_for(span, block, size, area_size) : 0;
        best = worth > best ? worth : best;
    }
    for (const struct ranked_span *open = unended.items; open < unended.items + unended.count; open++) {
        if (open->time.start > block.end)
            continue;
        const struct ranked_span span =
            rank((struct span_of_time){open->time.start, now, open->time.thread}, open->key);
        double worth = worth_for(&span, block, size, area_size);
        best = worth > best ? worth : best;
    }
    return best;
}
