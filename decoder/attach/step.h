/* The command's end of recorder/format/attach_protocol.h. */
#ifndef DECODER_ATTACH_STEP_H
#define DECODER_ATTACH_STEP_H

#include "decoder/attach/run_files.h"

/* Takes a step to its end, and then makes the changes that it lists. `file` is NULL but for STEP_ATTACH,
 * which publishes it. */
bool step_take(struct target *target, const struct attach_request *request, struct handed_file *file,
               struct error *error);

#endif
