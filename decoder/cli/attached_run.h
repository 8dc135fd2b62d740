/* Ends a recording that began with `attach`, for `control detach` and `attach --duration`. Call it in a
 * worker. */
#ifndef DECODER_CLI_ATTACHED_RUN_H
#define DECODER_CLI_ATTACHED_RUN_H

#include "decoder/cli/command.h"

/* A `pid` above 0 picks one process. It also finishes a detach that was cut short. Fails with a count of 0 if
 * there was nothing to do. */
bool attached_run_detach(const char *path, uint32_t pid, const struct arguments *arguments, unsigned *count,
                         struct error *error);

#endif
