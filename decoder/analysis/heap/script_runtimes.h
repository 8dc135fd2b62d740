/* Without `scripts`, all that a script allocates is charged to its interpreter's own code. */
#ifndef DECODER_ANALYSIS_HEAP_SCRIPT_RUNTIMES_H
#define DECODER_ANALYSIS_HEAP_SCRIPT_RUNTIMES_H

#include "decoder/analysis/heap/heap_profile.h"

/* Adds a note for each runtime on the recording's stacks whose frames `scripts` would have shown. The
 * recorder notes only those that export their functions. */
void script_runtimes_note_unrecorded(const struct heap_profile *profile);

/* Whether a script was running in this site's stack, and its frames were not recorded. */
bool script_runtimes_hide_line(const struct heap_profile *profile, uint32_t site);

#endif
