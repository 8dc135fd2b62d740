/* Adds up the counts of one module that was cut into blocks, or refused, differently in different processes.
 */
#ifndef DECODER_READ_COUNTS_MERGE_H
#define DECODER_READ_COUNTS_MERGE_H

#include "decoder/read/counts.h"

struct module_counts *module_counts_new(const struct module *module);
void module_counts_free(void *counts);

/* False if something was measured in only one of the two, so that its sum is a lower bound. */
bool module_counts_add(struct module_counts *sum, const struct module_counts *other);

/* Makes these functions not measured, and drops what was counted in them. `functions`, of struct
 * counted_function, may repeat one; it is sorted. */
void module_counts_withdraw(struct module_counts *counts, GArray *functions);

#endif
