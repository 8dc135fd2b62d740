/* Every block of a recording with its header and records, printed as it is read. */
#ifndef DECODER_REPORT_DUMP_REPORT_H
#define DECODER_REPORT_DUMP_REPORT_H

#include "decoder/read/recording.h"

struct dump_options {
    bool as_json;
    bool headers_only;
};

void dump_print(struct recording *recording, struct dump_options options);

#endif
