/* Changes an image's control word, for `libtrace control` and for api.h. */
#ifndef RECORDER_BASE_CONTROL_CHANGE_H
#define RECORDER_BASE_CONTROL_CHANGE_H

#include <stdatomic.h>

#include "recorder/base/guarded_word.h"
#include "recorder/format/control_word.h"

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

/* Counters cannot be stopped, so each has a correction that is added to it; while the image is not
 * recording, the correction alone is the count. Returns the correction after a change of the word. */
static inline uint64_t control_correct(uint64_t correction, uint64_t counter, uint64_t before, uint64_t after)
{
    uint64_t counted = control_state_of(before) == CONTROL_RECORDING ? counter : 0;
    uint64_t kept = control_resets_of(before) == control_resets_of(after) ? correction + counted : 0;
    return kept - (control_state_of(after) == CONTROL_RECORDING ? counter : 0);
}

#endif
