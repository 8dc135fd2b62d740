/* The value of image_status.control, which `libtrace control` and api.h change by compare-and-swap.
 *
 * A thread that finds the word changed seals its buffer, and every block names the value that it was written
 * under. So the target needs no signal and may be idle: a reader leaves out the blocks from before the last
 * reset, and sees a gap where the number of changes moves. */
#ifndef RECORDER_FORMAT_CONTROL_WORD_H
#define RECORDER_FORMAT_CONTROL_WORD_H

#include <stdatomic.h>

#include "recorder/format/file.h"

/* Bits 0-1: enum control_state. 2-24: resets so far. 25-47: changes of state so far. Both counts wrap. */
enum { CONTROL_RESETS_SHIFT = 2, CONTROL_CHANGES_SHIFT = 25, CONTROL_COUNT_MASK = (1 << 23) - 1 };

enum control_action { ACTION_STOP, ACTION_START, ACTION_RESET, ACTION_DETACH };

static inline enum control_state control_state_of(uint64_t control)
{
    return (enum control_state)(control & 3);
}

static inline uint32_t control_resets_of(uint64_t control)
{
    return control >> CONTROL_RESETS_SHIFT & CONTROL_COUNT_MASK;
}

static inline uint32_t control_changes_of(uint64_t control)
{
    return control >> CONTROL_CHANGES_SHIFT & CONTROL_COUNT_MASK;
}

/* The same value where the action has nothing to change. Detached is for good. */
static inline uint64_t control_after(uint64_t control, enum control_action action)
{
    enum control_state before = control_state_of(control), state = before;
    if (before == CONTROL_DETACHED)
        return control;
    if (action == ACTION_STOP)
        state = CONTROL_STOPPED;
    else if (action == ACTION_START)
        state = CONTROL_RECORDING;
    else if (action == ACTION_DETACH)
        state = CONTROL_DETACHED;
    uint64_t resets = (control_resets_of(control) + (action == ACTION_RESET)) & CONTROL_COUNT_MASK;
    uint64_t changes = (control_changes_of(control) + (state != before)) & CONTROL_COUNT_MASK;
    return state | resets << CONTROL_RESETS_SHIFT | changes << CONTROL_CHANGES_SHIFT;
}

/* False if the word no longer holds `before`. `microseconds` count from the image's start. */
static inline bool control_change(struct image_status *status, uint64_t before, uint64_t after,
                                  uint64_t microseconds)
{
    uint64_t word = guarded_pack(before);
    if (!atomic_compare_exchange_strong(&status->control, &word, guarded_pack(after)))
        return false;
    *(control_resets_of(before) != control_resets_of(after) ? &status->reset_us : &status->control_us) =
        guarded_pack(microseconds);
    return true;
}

/* In LIBTRACE_DIR. Controllers take turns by its flock, and it holds the last change of a whole tree's state.
 * An image that was on its way meanwhile, and so has its parent's old state, looks here once it has a file.
 */
#define CONTROL_ORDER_FILE "control.order"

struct control_order {
    guarded_word action;  /* enum control_action */
    uint64_t end_wall_ns; /* a parent that has changed since has not changed because of this order */
};

/* Corrections of counters come from two sides, and add up. Each side's hold for one number of resets.
 *
 * From inside: a region of this kind, whose first label is the number of the region that it corrects. It has
 * that number of resets, or CORRECTIONS_CHANGING, and then one correction for each counter.
 *
 * From outside: the file "<image id in hex>.counts", whose serial is image_status.corrections:
 *
 *   file := checksum(4 bytes, of the rest) image-id serial resets (region string(run*))*
 *   run  := counters-skipped zigzag(correction) */
enum { REGION_CORRECTIONS = REGION_RING_FIRST };

#define CORRECTIONS_CHANGING UINT64_MAX
#define CORRECTIONS_FILE_SUFFIX ".counts"

/* Counters cannot be stopped, so each has a correction that is added to it; while the image is not
 * recording, the correction alone is the count. Returns the correction after a change of the word. */
static inline uint64_t control_correct(uint64_t correction, uint64_t counter, uint64_t before, uint64_t after)
{
    uint64_t counted = control_state_of(before) == CONTROL_RECORDING ? counter : 0;
    uint64_t kept = control_resets_of(before) == control_resets_of(after) ? correction + counted : 0;
    return kept - (control_state_of(after) == CONTROL_RECORDING ? counter : 0);
}

#endif
