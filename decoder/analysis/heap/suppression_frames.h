/* Matches suppressions against the names that LeakSanitizer would have for a frame. A recording lacks two of
 * them, which come from the module's file: the name that a library is linked by, and the allocator, which is
 * the function that the innermost frame calls. */
#ifndef DECODER_ANALYSIS_HEAP_SUPPRESSION_FRAMES_H
#define DECODER_ANALYSIS_HEAP_SUPPRESSION_FRAMES_H

#include "decoder/analysis/heap/suppressions.h"
#include "decoder/symbols/symbols.h"

struct suppression_frames *suppression_frames_new(const struct suppressions *suppressions,
                                                  struct symbols *symbols);
void suppression_frames_free(struct suppression_frames *frames);

/* By its module, its functions and files, inlined ones too, or the library function that it calls. */
bool suppression_frames_match(struct suppression_frames *frames, const struct location *location);

/* Whether a pattern names an allocator, and the code does not show which one this innermost frame called. */
bool suppression_frames_may_miss(struct suppression_frames *frames, const struct location *location);

#endif
