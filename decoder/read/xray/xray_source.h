/* An XRay log as a source of events: one lane for each thread, over its blocks in order of time. */
#ifndef DECODER_READ_XRAY_XRAY_SOURCE_H
#define DECODER_READ_XRAY_XRAY_SOURCE_H

#include "decoder/read/source.h"

extern const struct source_format xray_format;

#endif
