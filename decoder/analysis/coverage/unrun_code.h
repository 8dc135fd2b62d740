/* Completes a report's denominator with code that has no counters because it could not run: functions that
 * the linker dropped, and a project's objects and programs that no process loaded.
 *
 * A function is added only if no measured module has it, so a second build of the same source, with other
 * flags, adds no lines to one that ran. */
#ifndef DECODER_ANALYSIS_COVERAGE_UNRUN_CODE_H
#define DECODER_ANALYSIS_COVERAGE_UNRUN_CODE_H

#include "decoder/analysis/coverage/coverage_tally.h"
#include "decoder/read/coverage/counts.h"
#include "decoder/symbols/pack.h"

/* After all that was measured has been tallied. What cannot be counted goes to the profile's `uncounted`. */
void unrun_code_count(struct coverage_tally *tally, const struct recording *recording,
                      const struct counts *counts);

/* Stores what that needs of the project's tree. */
bool unrun_code_pack(struct pack *pack, struct recording *recording, struct error *error);

#endif
