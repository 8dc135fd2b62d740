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

#endif
