/* What an image's status says that a report must pass on: failures, lost events, `control`, the ring. */
#ifndef DECODER_READ_NATIVE_IMAGE_REPORT_H
#define DECODER_READ_NATIVE_IMAGE_REPORT_H

#include "decoder/read/native/run.h"

void image_report_problems(const struct run_image *image);

#endif
