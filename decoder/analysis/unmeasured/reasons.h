/* Why code was not measured, and what to do about it. Most reasons are the rewriter's; these two are found by
 * the decoder, as the rewriter never sees such code. */
#ifndef DECODER_ANALYSIS_UNMEASURED_REASONS_H
#define DECODER_ANALYSIS_UNMEASURED_REASONS_H

#define REASON_NO_UNWIND_ENTRY "it has no unwind entry"
#define REASON_GO "it is Go code, which has no unwind entries"

/* One or more whole sentences, for any reason's text. */
const char *reason_cure(const char *reason);

#endif
