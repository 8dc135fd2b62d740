/* The copy of Zydis that libtrace.so carries. */
#ifndef PRELOAD_REWRITE_INSTRUCTIONS_ZYDIS_H
#define PRELOAD_REWRITE_INSTRUCTIONS_ZYDIS_H

#include <Zydis/Zydis.h>

typedef __typeof__(ZydisDecoderDecodeFull) zydis_decode_function;

/* Call it once, with signals blocked. Sets up the decoder for x86-64. NULL after noting a problem. */
zydis_decode_function *zydis_open(ZydisDecoder *decoder);

#endif
