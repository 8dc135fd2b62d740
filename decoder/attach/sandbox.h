/* Whether a process's seccomp filters let it take the steps of an attach. */
#ifndef DECODER_ATTACH_SANDBOX_H
#define DECODER_ATTACH_SANDBOX_H

#include "decoder/attach/target.h"

/* What can be told while it runs. */
bool sandbox_check_threads(const struct target *target, struct error *error);

/* `tracee` is stopped. Copies the filters into the request, for the library to obey. */
bool sandbox_check(const struct target *target, const struct tracee *tracee, struct attach_request *request,
                   struct error *error);

#endif
