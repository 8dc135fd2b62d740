/* Scans the running processes of a recording. */
#ifndef DECODER_CLI_SCAN_INPUT_H
#define DECODER_CLI_SCAN_INPUT_H

#include "decoder/read/open/recording_open.h"

/* As recording_open. If any process runs, the recording is opened again after the scans, so that it has the
 * events up to them. */
struct recording *scan_input_open(const char *const *paths, size_t path_count,
                                  const struct recording_options *options, struct error *error);

/* Scans now, for the next scan_input_open, by when the processes may have been detached. */
void scan_input_prepare(const char *path);

#endif
