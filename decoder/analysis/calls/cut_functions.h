/* Tells of the functions whose calls ended at a tail call, since its return could not be seen. */
#ifndef DECODER_ANALYSIS_CALLS_CUT_FUNCTIONS_H
#define DECODER_ANALYSIS_CALLS_CUT_FUNCTIONS_H

#include "decoder/analysis/calls/call_profile.h"

/* Adds a note that names those with the most calls. */
void cut_functions_note(const struct call_profile *profile);

#endif
