/* How V8 names its code, and which of its positions can be trusted. */
#ifndef DECODER_READ_SCRIPTS_V8_NAMES_H
#define DECODER_READ_SCRIPTS_V8_NAMES_H

#include <glib.h>

#include "decoder/base/location.h"
#include "decoder/read/scripts/jit_position.h"

/* How far past their instructions this version's jitdump puts positions. False if that is not known. */
bool v8_position_shift(unsigned major, unsigned minor, uint64_t *shift);

bool v8_has_true_positions(const char *name);

/* For a name such as "JS:*churn /srv/app.js:6:15". `position` may be NULL. */
struct location v8_location(const char *name, const struct jit_position *position, GStringChunk *strings);

#endif
