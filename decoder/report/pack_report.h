/* What `pack` stored, as text on stdout and as JSON fields inside an open object. */
#ifndef DECODER_REPORT_PACK_REPORT_H
#define DECODER_REPORT_PACK_REPORT_H

#include "decoder/symbols/pack.h"

void pack_print(const struct pack *pack);
void pack_json(struct json *json, const struct pack *pack);

#endif
