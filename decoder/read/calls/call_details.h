/* The fields of call events. For stack pointers, see recorder/format/call_records.h.
 *
 * EVENT_ENTER has a location. Its address is its stack pointer if that is not just below the innermost open
 * call.
 *
 * EVENT_EXIT has an exit_match in `detail`, and a location and address as that says.
 *
 * EVENT_ABORT says that the innermost open call was left. It has a location, its stack pointer in `address`,
 * a leave_reason in `detail`, and in `size` the exit_match of its exit, should one come.
 *
 * EVENT_OPEN_CALL has the number of open calls in `address`. Unless that is 0, its location is the one with
 * `size` calls under it, and the rest follow up to the innermost. `origin` is how many of the outermost were
 * entered before a fork or a reset. */
#ifndef DECODER_READ_CALLS_CALL_DETAILS_H
#define DECODER_READ_CALLS_CALL_DETAILS_H

#include "recorder/format/call_records.h"

enum exit_match {
    EXIT_OF_INNERMOST,       /* no location or stack pointer */
    EXIT_OF_FUNCTION,        /* the innermost open call of the location; those inside it were left */
    EXIT_AT_STACK_POINTER,   /* a call that had been left, at this stack pointer */
    EXIT_NEAR_STACK_POINTER, /* a call of the location that had been left, close to this stack pointer */
};

#endif
