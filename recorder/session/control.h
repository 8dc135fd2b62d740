/* The life cycle from inside the target: what `libtrace control` does, for this image alone. */
#ifndef RECORDER_SESSION_CONTROL_H
#define RECORDER_SESSION_CONTROL_H

#include "recorder/format/control_word.h"

/* Has taken effect when it returns. False if the image is not being recorded, or has detached. */
bool control_apply(enum control_action action);

/* Writes an independent recording of this image so far into a new directory. */
bool control_snapshot(const char *directory);

/* For an image that has just started: obeys an order to its whole tree that was given while it was on its
 * way. */
void control_catch_up(void);

#endif
