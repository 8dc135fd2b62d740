/* Puts the events of many lanes in order of time. A lane is anything that is in order already: a thread,
 * or a whole file. It costs no memory before its first event is due, nor after its last. */
#ifndef DECODER_READ_MERGE_H
#define DECODER_READ_MERGE_H

#include "decoder/read/recording.h"

enum { LANE_BATCH = 256 };

/* The first member of a reader's own structure. Times count from the start of the lane's source. */
struct lane {
    uint64_t first_time; /* no event is earlier */
    /* Fills up to LANE_BATCH events and returns how many; 0 ends the lane. What the events point to must
     * last until the next call. An event that goes back in time is given the time of the one before. */
    size_t (*read)(struct lane *lane, struct event *events);
    void (*close)(struct lane *lane);
};

struct merge *merge_new(void);

/* Shifts the lanes that are added from now on. */
void merge_set_offset(struct merge *merge, uint64_t offset);

/* Of two events with the same time, the one whose lane was added first comes first. */
void merge_add(struct merge *merge, struct lane *lane);

/* Reads and closes every lane, and frees the merge. */
void merge_run(struct merge *merge, event_handler *handler, void *context);

#endif
