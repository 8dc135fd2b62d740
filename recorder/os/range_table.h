/* Sets of address ranges that a scan for leaks reads. Lock-free, so they work in any hook or handler. Add a
 * range after it is mapped, and remove it before it is unmapped. */
#ifndef RECORDER_OS_RANGE_TABLE_H
#define RECORDER_OS_RANGE_TABLE_H

#include "recorder/format/scan_anchor.h"

/* Both round outwards to pages. What is removed may be a part of a range, or of several, or of none. */
void range_table_add(struct range_table *table, const void *start, size_t size);
void range_table_remove(struct range_table *table, const void *start, size_t size);

#endif
