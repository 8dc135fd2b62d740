/* Opens each path by its format, and lays the sources out in time as one recording. */
#ifndef DECODER_READ_OPEN_RECORDING_OPEN_H
#define DECODER_READ_OPEN_RECORDING_OPEN_H

#include "decoder/read/recording.h"

/* Fails only when a path is no recording at all. Damage goes to `problems`. End it with recording_close. */
struct recording *recording_open(const char *const *paths, size_t path_count,
                                 const struct recording_options *options, struct error *error);
void recording_close(struct recording *recording);

#endif
