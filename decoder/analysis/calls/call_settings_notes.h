/* Says what the settings of a recording mean for its figures of calls. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_SETTINGS_NOTES_H
#define DECODER_ANALYSIS_CALLS_CALL_SETTINGS_NOTES_H

#include "decoder/analysis/calls/call_profile.h"

/* Adds to the recording's problems. */
void call_settings_note(const struct call_profile *profile);

/* Whether self time may hold that of the program's own functions, which --functions did not choose. */
bool call_settings_leave_out_functions(const struct recording *recording);

#endif
