/* For the scanner's parts: the kernel's list of mappings, and the recorder's tables of ranges. */
#ifndef RECORDER_BASE_SCAN_SCAN_MAPPINGS_H
#define RECORDER_BASE_SCAN_SCAN_MAPPINGS_H

#include "recorder/base/scan/scanner.h"

typedef void scan_range_visitor(struct scanner *scanner, struct scan_range range);

/* The mappings in which a block may lie, in order. */
void scan_visit_possible_heap(struct scanner *scanner, scan_range_visitor *visit);

/* `table` is an address in the process. */
void scan_visit_table(struct scanner *scanner, const struct range_table *table, scan_range_visitor *visit);

#endif
