/* Why LuaJIT 2.1 gave up on a trace, in the words that its own tools use. The runtime gives only a number,
 * and the module with the words is often missing where it is embedded. */
#ifndef DECODER_READ_SCRIPTS_ABORT_REASONS_H
#define DECODER_READ_SCRIPTS_ABORT_REASONS_H

#include <stdint.h>

/* `number` and `text` are the error's detail; `text` may be empty. The caller frees the result. */
char *abort_reason_text(uint64_t code, uint64_t number, const char *text);

#endif
