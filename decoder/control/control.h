/* Acts on a running tree from outside, through its files alone: no signal, and no thread in the target. */
#ifndef DECODER_CONTROL_CONTROL_H
#define DECODER_CONTROL_CONTROL_H

#include <stdint.h>

#include "decoder/base/error.h"
#include "recorder/format/control_word.h"

/* In both, a `pid` above 0 picks one process, and `count` is how many were acted on. */

/* Has taken effect when it returns. Fails if no process is running and attached. */
bool control_act(const char *path, uint32_t pid, enum control_action action, unsigned *count,
                 struct error *error);

enum snapshot_outcome { SNAPSHOT_INTACT, SNAPSHOT_DAMAGED, SNAPSHOT_FAILED };

/* Writes an independent recording of the state so far into `out`, a new or empty directory, and verifies it.
 * A damaged one is kept, as the rest of it can be read. Any but an intact one sets the error. */
enum snapshot_outcome control_write_snapshot(const char *path, uint32_t pid, const char *out, unsigned *count,
                                             struct error *error);

#endif
