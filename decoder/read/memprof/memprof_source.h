/* A memprof file as a source of events: one process with one thread, read from start to end. */
#ifndef DECODER_READ_MEMPROF_MEMPROF_SOURCE_H
#define DECODER_READ_MEMPROF_MEMPROF_SOURCE_H

#include "decoder/read/source.h"

extern const struct source_format memprof_format;

#endif
