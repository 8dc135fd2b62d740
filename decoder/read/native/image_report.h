/* What images' statuses say that a report must pass on: failures, lost events, `control`, the ring. */
#ifndef DECODER_READ_NATIVE_IMAGE_REPORT_H
#define DECODER_READ_NATIVE_IMAGE_REPORT_H

#include "decoder/read/store/run.h"

/* For the selected images. What holds for many of them is said once. */
void image_report_problems(const struct run *run);

#endif
