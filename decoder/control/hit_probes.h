/* `start` and `reset` for a process that records hits (recorder/base/hit_change.h). It has no thread of ours
 * and gets no signal, so its probes are put back from outside, while its threads are stopped. */
#ifndef DECODER_CONTROL_HIT_PROBES_H
#define DECODER_CONTROL_HIT_PROBES_H

#include "decoder/ptrace/stopped_process.h"
#include "decoder/read/store/run.h"

struct held_probes {
    struct run_image *image; /* NULL if nothing is held */
    struct stopped_process process;
    struct sleeper_fence fence;
    int memory;
    unsigned first_sheet, end_sheet; /* only these are changed */
    bool has_later_sheets;
    bool searches_stacks_only;
    int64_t longest_pause_us;
    unsigned occupied;     /* probes that a thread stood in the way of */
    uint64_t search_quota; /* what is left of it, for all rounds */
};

/* Stops the process while it is changing no probe, if the action needs that. On failure nothing has changed.
 */
bool hit_probes_hold(struct held_probes *held, struct run_image *image, enum control_action action,
                     struct error *error);

/* Comes before the control word changes. */
bool hit_probes_change(struct held_probes *held, uint64_t before, uint64_t after, struct error *error);

void hit_probes_release(struct held_probes *held);

/* For `libtrace attach`: puts in the probes that the library has planned, a few at each stop. */
bool hit_probes_put_in(struct run_image *image, pid_t pid, int64_t *longest_pause_us, struct error *error);

#endif
