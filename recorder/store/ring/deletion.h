/* Deletes the files of ended processes from one run's directory, once their counters are in the run's totals.
 * Only one process does so at a time: the others, which find it at work, delete nothing. Block signals first.
 */
#ifndef RECORDER_STORE_RING_DELETION_H
#define RECORDER_STORE_RING_DELETION_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zero but `directory`. */
struct deletion {
    long directory;
    bool has_begun;
    struct deletion_batch *batch; /* NULL if it is not our turn */
    uint64_t count;
};

/* `id` is that of the file's first image. The file may go only at deletion_finish. */
void deletion_add(struct deletion *deletion, const char *name, uint64_t id);

/* Once true, deletion_add does nothing. */
bool deletion_is_refused(const struct deletion *deletion);

/* Returns how many files were deleted. */
uint64_t deletion_finish(struct deletion *deletion);

#endif
