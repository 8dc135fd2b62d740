/* Finds the descriptions of an image's compiled code: in the recording, or for a process that has not ended
 * in an orderly way, beside it or where the compiler left them. */
#ifndef DECODER_READ_SCRIPTS_JIT_SOURCES_H
#define DECODER_READ_SCRIPTS_JIT_SOURCES_H

#include "decoder/read/scripts/jit_code.h"
#include "decoder/read/store/image.h"

/* Leaves `code` sorted. What cannot be read is noted in the recording's problems. */
void jit_sources_read(struct image *image, struct jit_code *code);

#endif
