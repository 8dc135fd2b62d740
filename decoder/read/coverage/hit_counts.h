/* Hits in the form of counts: 1 for a block that ran, and 0 for one that did not.
 *
 * A function that was never entered is one block. A block that could not be watched is no block, but a split
 * part of its function that is not measured. */
#ifndef DECODER_READ_COVERAGE_HIT_COUNTS_H
#define DECODER_READ_COVERAGE_HIT_COUNTS_H

#include "decoder/read/coverage/module_counts.h"
#include "decoder/read/recording.h"

/* Of struct module_counts *, which the caller frees. Damage goes to the recording's problems. */
GPtrArray *hit_counts_read(struct recording *recording);

#endif
