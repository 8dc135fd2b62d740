/* Calls, and the program's own events.
 *
 * The recorder keeps each thread's open calls, so most records need not say which call they end. `steps` is
 * the time since the previous one in the block, in units of 2^CALL_STEP_SHIFT ticks. `function` is the id of
 * a frame (stack_records.h). `stack` is a stack pointer divided by 8, as a signed difference from the
 * previous one in the block: it lets a reader tell that a call which was left has come back, as a coroutine's
 * do.
 *
 *   0x80 + steps  exit:      the innermost open call returned
 *   0xb0 + steps  enter:     function
 *   0xe0          exit:      steps
 *   0xe1          enter:     steps, function
 *   0xe2          far enter: steps, function, stack    not just below the innermost open call
 *   0xe3          far exit:  steps, function, stack    of no open call; its entry had this very stack pointer
 *   0xe4          far exit:  steps, function, stack    likewise; its entry had one close to this
 *   0xe5          open:      depth, uncounted, listed
 *   0xe6          listed:    function                  one for each of the `listed` innermost open calls
 *   0xe7          age:       steps                     since the entry of the next `listed`; under a ring
 *   0xe8 + reason leave:     steps, function, stack    control left the innermost open call without a return
 *   0xec + reason leave:     steps, function, stack    likewise, of a call whose far exit would be 0xe4
 *
 *   extended CUSTOM: payload (a string)
 *   extended TYPED:  type, payload
 *   extended MARK:   ticks, name                       a definition
 *   extended USED:   (nothing)                         a definition: this image has calls
 *   extended CUT:    module, address                   a definition: a call was ended at its tail call
 *   extended GLOB_MATCHED: glob (a string)             a definition: some function has such a name
 *
 * `open` comes before the first other call record of each level 0 block, so that a reader that lacks what
 * went before (a ring, damage) knows where the thread is, and again when the listed calls have all ended. It
 * lists from the outside in. The outermost `uncounted` calls were entered before a fork or a reset. */
#ifndef RECORDER_FORMAT_CALL_RECORDS_H
#define RECORDER_FORMAT_CALL_RECORDS_H

#include <stdbool.h>

#include "recorder/format/records.h"

enum call_tag {
    TAG_CALL_SHORT_EXIT = TAG_CALL_FIRST,
    TAG_CALL_SHORT_ENTER = 0xb0,
    TAG_CALL_EXIT = 0xe0,
    TAG_CALL_ENTER = 0xe1,
    TAG_CALL_FAR_ENTER = 0xe2,
    TAG_CALL_FAR_EXIT = 0xe3,
    TAG_CALL_FAR_EXIT_INEXACT = 0xe4,
    TAG_CALL_OPEN = 0xe5,
    TAG_CALL_LISTED = 0xe6,
    TAG_CALL_AGE = 0xe7,
    TAG_CALL_LEAVE = 0xe8,
    TAG_CALL_LEAVE_INEXACT = 0xec,
};

enum call_extended_kind {
    EXTENDED_CALL_CUSTOM = EXTENDED_CALL,
    EXTENDED_CALL_TYPED,
    EXTENDED_CALL_MARK,
    EXTENDED_CALL_USED,
    EXTENDED_CALL_EVENTS_USED,
    EXTENDED_CALL_GLOB_MATCHED,
    EXTENDED_CALL_CUT = EXTENDED_CALL + 8,
    EXTENDED_CALL_ARGUMENTS = EXTENDED_CALL + 10, /* value_records.h */
    EXTENDED_CALL_RESULT,
};

enum leave_reason {
    LEAVE_UNWOUND, /* seen only afterwards, from the stack pointer */
    LEAVE_LONGJMP,
    LEAVE_EXCEPTION,
    LEAVE_UNSEEN, /* recording was stopped meanwhile, so it may have returned */
    LEAVE_REASON_COUNT
};

enum {
    CALL_STEP_SHIFT = 5, /* about what it takes to read the clock */
    CALL_SHORT_STEPS = TAG_CALL_SHORT_ENTER - TAG_CALL_SHORT_EXIT,
    CALL_STACK_POINTER_SHIFT = 3,
    CALL_NEAR_BYTES = 4096, /* stack pointers further apart than this may be on different stacks */
    CALL_OPEN_MAX_FUNCTIONS = 1024,
    CALL_PAYLOAD_MAX_SIZE = 4096,
};

#endif
