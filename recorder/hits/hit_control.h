/* `start` and `reset` from within the process (recorder/base/hit_change.h). Block signals first. */
#ifndef RECORDER_HITS_HIT_CONTROL_H
#define RECORDER_HITS_HIT_CONTROL_H

#include <stdint.h>

/* The processor's part: puts back each probe that is due, wherever that is safe. */
typedef void hit_armer(void);
void hit_control_set_armer(hit_armer *arm);

/* Around a change of the control word. No probe can fire between the two. */
void hit_control_begin(uint64_t before, uint64_t after);
void hit_control_end(void);

#endif
