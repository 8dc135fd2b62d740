/* The fields of call events. A place is a stack pointer: see recorder/format/call_records.h.
 *
 *   EVENT_ENTER      location; address: its place if it is not just below the innermost open call, else 0
 *   EVENT_EXIT       detail: enum exit_match; location and address as that says
 *   EVENT_ABORT      location; address: its place; detail: enum leave_reason. The innermost open call was
 * left. EVENT_OPEN_CALL  address: how many calls are open; unless that is 0, location: the one that has
 * `size` calls under it. They come in order up to the innermost. origin: how many of the outermost were
 *                    entered before a fork or a reset. */
#ifndef DECODER_READ_CALL_DETAILS_H
#define DECODER_READ_CALL_DETAILS_H

#include "recorder/format/call_records.h"

enum exit_match {
    EXIT_OF_INNERMOST, /* no location or place */
    EXIT_OF_FUNCTION,  /* the innermost open call of the location; those inside it were left */
    EXIT_AT_PLACE,     /* a call that had been left, at this place */
    EXIT_NEAR_PLACE,   /* a call of the location that had been left, close to this place */
};

#endif
