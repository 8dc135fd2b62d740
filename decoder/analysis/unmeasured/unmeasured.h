/* Says what of the modules that were asked for was not measured, why, and what to do. */
#ifndef DECODER_ANALYSIS_UNMEASURED_UNMEASURED_H
#define DECODER_ANALYSIS_UNMEASURED_UNMEASURED_H

#include "decoder/read/coverage/counts.h"
#include "decoder/symbols/symbols.h"

/* Adds to `counts` the functions that the rewriter could not see, and to the problems a note for each module
 * with a gap and for each glob that matched no module. */
void unmeasured_explain(struct counts *counts, struct symbols *symbols, struct problems *problems);

#endif
