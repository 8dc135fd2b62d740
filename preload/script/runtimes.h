/* Looks in each module for a script runtime, and takes it up or says why not. */
#ifndef PRELOAD_SCRIPT_RUNTIMES_H
#define PRELOAD_SCRIPT_RUNTIMES_H

#include "recorder/format/attach_protocol.h"

/* For `libtrace attach`, once the image has started: does so for every loaded module. Returns NULL at about
 * `deadline`, on the monotonic clock, and goes on from there at the next call. In the end it returns "", or a
 * line for the user about a runtime that cannot be joined late. */
const char *runtimes_join(const struct attach_request *request, uint64_t deadline);

/* At the detach, for what is not taken back with the patches and late words. */
void runtimes_leave(void);

#endif
