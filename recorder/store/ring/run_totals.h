/* A run's RING_TOTALS_FILE, in memory. */
#ifndef RECORDER_STORE_RING_RUN_TOTALS_H
#define RECORDER_STORE_RING_RUN_TOTALS_H

#include "recorder/format/ring_records.h"
#include "recorder/os/list.h"

struct run_total {
    uint64_t key, count;
    uint64_t *values;
};

struct run_totals {
    uint64_t whole_files, partial_files;
    LIST(uint64_t) ids; /* oldest first */
    LIST(struct run_total) totals;
    bool is_unreadable; /* the file is there, but could not be loaded; it is then left as it is */
};

/* `totals` is all zero before. */
void run_totals_load(struct run_totals *totals, long directory);
void run_totals_store(const struct run_totals *totals, long directory);
void run_totals_free(struct run_totals *totals);

/* The `count` values of a key, all 0 if it is new. NULL if there is no memory, or the key has another count.
 */
uint64_t *run_totals_of(struct run_totals *totals, uint64_t key, uint64_t count);

#endif
