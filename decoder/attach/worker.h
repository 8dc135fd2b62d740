/* Work on another process is done in a child of the command, which no terminal's signal reaches. So whatever
 * ends the command, the child leaves the target in good order. */
#ifndef DECODER_ATTACH_WORKER_H
#define DECODER_ATTACH_WORKER_H

#include "decoder/base/error.h"

typedef bool worker_job(void *context, struct error *error);

/* With `outlasts_interrupt`, SIGINT and SIGTERM only abandon the job, and the command goes on when that ends.
 */
bool worker_run(worker_job *job, void *context, bool outlasts_interrupt, struct error *error);

/* In a job: the command has been killed or interrupted. */
bool worker_is_abandoned(void);

#endif
