/* For recordings without library calls: what a function's own code may wait in, from the imports that it
 * calls. It is a guess, since the call may never have been made. */
#ifndef DECODER_ANALYSIS_CALLS_WAITING_IMPORTS_H
#define DECODER_ANALYSIS_CALLS_WAITING_IMPORTS_H

#include "decoder/read/wait_kinds.h"
#include "decoder/symbols/symbols.h"

/* The import that is likeliest to wait long, or NULL; it lasts until symbols_close. Slow. */
const char *waiting_import_of(struct symbols *symbols, const struct location *function);

/* Whether a library function of kind WAIT_IO takes data in, as `read` does and `fsync` does not. */
bool waiting_import_is_input(const char *name);

#endif
