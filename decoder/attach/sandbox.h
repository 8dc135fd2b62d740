/* Whether a process's seccomp filters let it take the steps of an attach. */
#ifndef DECODER_ATTACH_SANDBOX_H
#define DECODER_ATTACH_SANDBOX_H

#include "decoder/attach/target.h"

/* Stops the main thread for a moment, as the kernel shows filters only then. Puts them into the request, for
 * the library to obey, and that thread's pointer too. */
bool sandbox_check(struct target *target, struct attach_request *request, struct error *error);

#endif
