/* A frame's place in a few characters. The caller frees the text. */
#ifndef DECODER_REPORT_HEAP_HEAP_PLACE_H
#define DECODER_REPORT_HEAP_HEAP_PLACE_H

#include "decoder/base/terminal.h"
#include "decoder/symbols/symbols.h"

/* "src/cache.c:40", or the module's name where there is no source; empty if the function says it all. */
char *heap_place_text(const struct frame *frame);

/* "src/cache.c:40 in cache_put" */
char *heap_place_with_function(struct symbols *symbols, const struct frame *frame);

#endif
