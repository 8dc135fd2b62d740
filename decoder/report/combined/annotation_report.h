/* An annotated source as text on stdout, and as JSON fields inside an open object. */
#ifndef DECODER_REPORT_COMBINED_ANNOTATION_REPORT_H
#define DECODER_REPORT_COMBINED_ANNOTATION_REPORT_H

#include "decoder/analysis/combined/annotation.h"

void annotation_print(const struct annotation *annotation, struct problems *problems);
void annotation_json(struct json *json, const struct annotation *annotation);

#endif
