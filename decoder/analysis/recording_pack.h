/* Packs every module and script that a recording refers to. */
#ifndef DECODER_ANALYSIS_RECORDING_PACK_H
#define DECODER_ANALYSIS_RECORDING_PACK_H

#include "decoder/read/recording.h"
#include "decoder/symbols/pack.h"

/* For a recording of one run. On success the caller ends `pack` with pack_deinit. */
bool recording_pack(struct pack *pack, struct recording *recording, struct symbols *symbols,
                    bool with_sources, struct error *error);

#endif
