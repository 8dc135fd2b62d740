/* What groups of sites allocated in each step of time, so that the page can narrow its views to a range. */
#ifndef DECODER_REPORT_HTML_PAGE_CHANGES_H
#define DECODER_REPORT_HTML_PAGE_CHANGES_H

#include "decoder/analysis/heap/heap_timeline.h"
#include "decoder/base/json.h"

/* struct heap_change, with a group in place of each site, by group and then by slice. A site whose group is
 * NO_SITE is left out. The caller unrefs the array. */
GArray *page_changes_group(const struct heap_timeline *timeline, const uint32_t *groups, uint32_t site_count);

/* A range begins and ends between steps, each of which is one or more of the timeline's slices. */
struct page_steps {
    const struct heap_timeline *timeline;
    uint32_t slices_per_step;
};

/* The shortest steps with which all these arrays have at most `limit` changes. */
struct page_steps page_steps_choose(const struct heap_timeline *timeline, GArray *const *arrays, size_t count,
                                    size_t limit);

/* The slice that has the step's highest moment. */
uint32_t page_steps_highest(const struct page_steps *steps, uint32_t step);

/* The field `changes`: six numbers for each group and step in which it was active. */
void page_changes_write(struct json *json, const GArray *changes, const struct page_steps *steps);

#endif
