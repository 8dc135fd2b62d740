/* Walks a native recording block by block for an inspector, checking all that can be checked. */
#ifndef DECODER_READ_NATIVE_NATIVE_INSPECT_H
#define DECODER_READ_NATIVE_NATIVE_INSPECT_H

#include "decoder/read/source.h"

void native_inspect(struct source *source, struct inspector *inspector);

#endif
