/* What groups of sites allocated in each step of time, so that the page can narrow its views to a range. */
#ifndef DECODER_REPORT_HTML_PAGE_CHANGES_H
#define DECODER_REPORT_HTML_PAGE_CHANGES_H

#include "decoder/analysis/heap/heap_timeline.h"
#include "decoder/base/json.h"

/* struct heap_change, with a group in place of each site, by group and then by slice. A site whose group is
 * NO_SITE is left out. The caller unrefs the array. */
GArray *page_changes_group(const struct heap_timeline *timeline, const uint32_t *groups, uint32_t site_count);

/* The fewest slices to a step with which all these arrays fit on the page. */
uint32_t page_changes_step(GArray *const *arrays, size_t count);

/* The field `changes`: five numbers for each group and step in which it was active. */
void page_changes_write(struct json *json, const GArray *changes, uint32_t slices_per_step);

#endif
