/* Reads the counters of a file whose processes have ended, as a report would show them, into a run's totals.
 */
#ifndef RECORDER_STORE_RING_ENDED_COUNTS_H
#define RECORDER_STORE_RING_ENDED_COUNTS_H

#include "recorder/store/ring/run_totals.h"

/* Adds nothing that the totals hold already. False if the file cannot be opened. */
bool ended_counts_add(struct run_totals *totals, long directory, const char *name);

#endif
