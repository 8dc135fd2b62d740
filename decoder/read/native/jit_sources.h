/* Finds the descriptions of an image's compiled code: in the recording, or for a process that has not ended
 * in an orderly way, beside it or where the compiler left them. */
#ifndef DECODER_READ_NATIVE_JIT_SOURCES_H
#define DECODER_READ_NATIVE_JIT_SOURCES_H

#include "decoder/read/native/image.h"
#include "decoder/read/script/jit_code.h"

/* Leaves `code` sorted. What cannot be read is noted in the recording's problems. */
void jit_sources_read(struct image *image, struct jit_code *code);

#endif
