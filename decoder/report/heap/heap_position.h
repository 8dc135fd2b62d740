/* A frame's position in a few characters. The caller frees the text. */
#ifndef DECODER_REPORT_HEAP_HEAP_POSITION_H
#define DECODER_REPORT_HEAP_HEAP_POSITION_H

#include "decoder/base/terminal.h"
#include "decoder/symbols/symbols.h"

/* "src/cache.c:40", or the module's name where there is no source; empty if the function says it all. */
char *heap_position_text(const struct frame *frame);

/* "src/cache.c:40 in cache_put" */
char *heap_position_with_function(struct symbols *symbols, const struct frame *frame);

#endif
