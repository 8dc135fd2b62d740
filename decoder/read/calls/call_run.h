/* Decodes the usual call records, plain entries and exits, many at a time. */
#ifndef DECODER_READ_CALLS_CALL_RUN_H
#define DECODER_READ_CALLS_CALL_RUN_H

#include "decoder/read/store/family.h"

/* Emits one EVENT_CALL_RUN, or takes nothing and returns false. It stops before any record that is unusual or
 * damaged, and so never fails. When the space for steps runs out, the batch ends. */
bool call_run_decode(struct block_decoder *decoder);

#endif
